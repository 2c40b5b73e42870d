"""Our trained models: a versioned config, with a Hugging Face model in a subfolder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from icml26.errors import UserError
from icml26.hub import loading
from icml26.models import ModelStore

Kind = Literal["fluency detector", "tagger"]

STORE = ModelStore("mecat", format=1)
NETWORK = "network"


def save_model(folder: Path, kind: Kind, record: Mapping[str, Any], *parts: Any) -> None:
    """`parts` are the network and its tokenizer or feature extractor."""
    with STORE.saving(folder, {"kind": kind, **record}) as scratch, loading(str(folder)):
        for part in parts:
            part.save_pretrained(scratch / NETWORK)


def find_network(reference: str | Path, kind: Kind) -> Path:
    folder = STORE.find(reference)
    if (found := STORE.read_config(folder).get("kind")) != kind:
        raise UserError(f"{reference}: a {found}, not a {kind}")
    return (folder / NETWORK).resolve()
