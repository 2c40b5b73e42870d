"""Reads chosen experts from a checkpoint's safetensors files, without building the model."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from icml26.errors import UserError
from icml26.hub import HubModel, loading
from icml26.tables import read_text

Neurons = NDArray[np.float32]
"""(3, ..., neurons, hidden): the gate, the up and the transposed down projection."""

SEPARATE = (("gate_proj", "up_proj", "down_proj"), ("w1", "w3", "w2"))
FUSED = (("gate_up_proj", "down_proj"), ("input_linear", "output_linear"))
SHARED = ("shared_expert", "shared_experts", "shared_mlp")
INDEX = "model.safetensors.index.json"
KEY = re.compile(
    r"(?:model\.|language_model\.)*layers\.(\d+)\."
    r"(?:mlp\.|block_sparse_moe\.|feed_forward\.)?(.+?)(?:\.weight)?"
)
NORMED_BEFORE = ("deepseek", "granitemoe", "mixtral", "olmoe", "qwen2_moe", "qwen3_moe")
NORMED_BEFORE_FROM_ONE = ("qwen3_next", "qwen3_5_moe")
"""The types of model whose experts read x·w, or x·(1 + w), of `post_attention_layernorm`."""
FLOATS = ("F32", "F16", "BF16", "F64")


class ExpertFiles:
    """Experts may be saved one by one or stacked, with gate and up apart or together."""

    def __init__(self, source: HubModel) -> None:
        self.name, folder = source.name, source.name
        if not source.is_folder:
            with loading(source.name):
                folder = snapshot_download(
                    source.name,
                    revision=source.revision,
                    allow_patterns=["model*.safetensors", INDEX, "config.json"],
                )
        self._kind = _read_object(Path(folder, "config.json")).get("model_type", "")
        self._layers: dict[int, dict[str, tuple[Path, str]]] = {}
        for path in _weight_files(Path(folder)):
            with _opened(path) as file:
                for found in filter(None, map(KEY.fullmatch, file.keys())):
                    self._layers.setdefault(int(found[1]), {})[found[2]] = path, found[0]
        if not self._layers:
            raise UserError(f"{source.name}: holds no model.safetensors with layers")

    def routed(self, layer: int, experts: Sequence[int]) -> Neurons:
        """(3, experts, width, hidden)."""
        found = []
        for expert in experts:
            places = ((f"experts.{expert}.", None), ("experts.", expert), ("", expert))
            blocks = (self._block(layer, prefix, index) for prefix, index in places)
            if (block := next((each for each in blocks if each is not None), None)) is None:
                raise UserError(
                    f"{self.name}: no expert {expert} of a known layout in layer {layer}"
                )
            found.append(block)
        return np.stack(found, axis=1)

    def shared(self, layer: int) -> Neurons | None:
        """The expert that every token uses, if there is one: (3, width, hidden)."""
        blocks = (self._block(layer, f"{name}.", None) for name in SHARED)
        return next((each for each in blocks if each is not None), None)

    def gain(self, layer: int) -> NDArray[np.float32] | float:
        """By which the norm before the experts multiplies their input: (hidden,); 1 if unknown."""
        if not self._kind.startswith((*NORMED_BEFORE, *NORMED_BEFORE_FROM_ONE)):
            return 1.0
        weight = self._read(layer, "post_attention_layernorm", None)
        return weight + self._kind.startswith(NORMED_BEFORE_FROM_ONE)

    def _block(self, layer: int, prefix: str, index: int | None) -> Neurons | None:
        for names in (*SEPARATE, *FUSED):
            if all(prefix + name in self._layers.get(layer, ()) for name in names):
                *inputs, down = (self._read(layer, prefix + name, index) for name in names)
                both = np.concatenate(inputs)
                if down.ndim != 2 or both.shape != (2 * down.shape[1], down.shape[0]):
                    raise UserError(f"{self.name}: layer {layer}'s experts have an unknown layout")
                return np.stack([*np.split(both, 2), down.T])
        return None

    def _read(self, layer: int, name: str, index: int | None) -> NDArray[np.float32]:
        """The file is closed after each read, as its mapped pages would count as our memory."""
        if name not in self._layers[layer]:
            raise UserError(f"{self.name}: layer {layer} has no {name}")
        path, key = self._layers[layer][name]
        with _opened(path) as file:
            stored = file.get_slice(key)
            if stored.get_dtype() not in FLOATS:
                raise UserError(f"{path}: quantised weights; name the original ones")
            values = np.array(stored[... if index is None else index].float().numpy())
        if not np.isfinite(values).all():
            raise UserError(f"{path}: {key} holds values that are not finite")
        return values


def _read_object(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(read_text(path))}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path}: not a JSON object") from error


def _weight_files(folder: Path) -> list[Path]:
    """Those that transformers would load, and no stale ones beside them."""
    if (whole := folder / "model.safetensors").is_file():
        return [whole]
    listed = (
        _read_object(folder / INDEX).get("weight_map", {}) if (folder / INDEX).is_file() else {}
    )
    return [folder / name for name in sorted(set(listed.values()))]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except SafetensorError as error:
        raise UserError(f"{path}: damaged ({error})") from error
