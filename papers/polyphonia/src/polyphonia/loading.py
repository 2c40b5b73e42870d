"""Tells a laptop model from a pretrained one by its name or its folder."""

import json
import re
from pathlib import Path

from icml26.models import CONFIG_FILE
from polyphonia.audioldm2 import AudioLDM2
from polyphonia.backbone import Backbone
from polyphonia.encoders import Clap, Encoder, Listening
from polyphonia.model import Model


def open_backbone(reference: str, device: str) -> Backbone:
    if _on_the_hub(reference) or Path(reference, "model_index.json").is_file():
        return AudioLDM2.load(reference, device)
    return Model.load(reference, device)


def open_encoder(reference: str, device: str) -> Encoder:
    try:
        of_transformers = "model_type" in json.loads(Path(reference, CONFIG_FILE).read_bytes())
    except (OSError, ValueError, TypeError):
        of_transformers = _on_the_hub(reference)
    return (
        Clap.load(reference, device)
        if of_transformers
        else Listening(Model.load(reference, device))
    )


def _on_the_hub(reference: str) -> bool:
    """`owner/name`, unless `owner` is a folder here."""
    named = re.fullmatch(r"(\w[\w.-]*)/\w[\w.@-]*", reference)
    return named is not None and not Path(named[1]).is_dir()
