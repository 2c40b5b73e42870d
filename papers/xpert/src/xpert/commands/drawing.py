"""`example`, `profile` and `extract`: drawing on the source model."""

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.files import (
    check_writable,
    write_atomically,
)
from icml26.settings import from_options
from xpert.activation import Activation
from xpert.carried import write_carried
from xpert.page import activation_page
from xpert.texts import read_documents

TARGET = {
    "model_type": "llama",
    "hidden_size": 128,
    "intermediate_size": 384,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "vocab_size": 2048,
    "tie_word_embeddings": True,
}


def example(folder: Path, as_json: bool) -> None:
    def write(scratch: Path) -> None:
        write_carried(scratch / "text")
        write_atomically(scratch / "target.json", json.dumps(TARGET, indent=2) + "\n")

    give_example(folder, write, "text and a target's config", as_json)


def _domains(given: Sequence[str]) -> dict[str, list[Path]]:
    """A path alone is named after itself, and a repeated name gathers its paths."""
    domains = defaultdict(list)
    for each in given:
        name, equals, path = each.partition("=")
        if not equals or Path(each).exists():
            name, path = Path(each).absolute().name.partition(".")[0], each
        if not (name and path):
            raise UserError(f"--domain {each}: expected NAME=TEXT")
        domains[log.shown(name)].append(Path(path).expanduser())
    if len(domains) < 2:
        raise UserError("experts can only be common to two or more domains; repeat --domain")
    return domains


def profile(
    model: str,
    given: Sequence[str],
    out: Path,
    tokens: int,
    length: int,
    device: str,
    as_json: bool,
) -> None:
    check_writable(out, (".json",))
    check_writable(page := out.with_suffix(".html"), (".html",))
    domains = _domains(given)
    inputs = [*itertools.chain(*domains.values()), Path(model)]
    if any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise UserError(f"{out}: is one of the inputs, or inside one; choose a place beside it")
    texts = {name: [d for p in paths for d in read_documents(p)] for name, paths in domains.items()}
    from xpert.source import Mixture

    activation = Activation.measure(Mixture(model, torch_device(device)), texts, tokens, length)
    activation.save(out)
    write_atomically(page, activation_page(activation))
    summary = {"out": log.shown(out), "page": log.shown(page), **activation.summary()}
    sentence = (
        "wrote {out} and {page}. The two halves of the text agree on {stability:.0%} of the common "
        "experts, where chance gives {stability_by_chance:.0%}"
    )
    log.finish(as_json, summary, sentence.format(**summary))


def extract(
    path: Path, out: Path, model: str | None, options: dict[str, Any], as_json: bool
) -> None:
    from xpert import knowledge

    check_writable(out, (".safetensors",))
    settings = from_options(knowledge.Extraction, **options)
    if out.exists():  # it might be a model's weights
        try:
            knowledge.Knowledge.open(out)
        except UserError as error:
            raise UserError(
                f"{out}: exists and is not a knowledge file; choose a new name"
            ) from error
    manifest = knowledge.extract(Activation.load(path), out, settings, model).manifest
    size = out.stat().st_size
    result = {"out": log.shown(out), "bytes": size, **manifest.model_dump(mode="json")}
    sentence = f"{log.shown(out)} holds {len(manifest.layers)} layers in {size / 1e6:,.1f} MB"
    log.finish(as_json, result, sentence)
