"""The knowledge file: for each layer, the consolidated neurons of its common experts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import safetensors.numpy
from pydantic import Field, NonNegativeInt, PositiveInt

from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_file, require_file
from icml26.hub import HubModel
from icml26.settings import Settings
from xpert.activation import Activation, commonness
from xpert.checkpoint import ExpertFiles, Neurons
from xpert.consolidation import as_experts, consolidate
from xpert.defaults import ENERGY, NEURONS, Choice, Fusion, Score
from xpert.stored import parse_json

MAX_BYTES = 50_000_000_000


class Extraction(Settings):
    experts: PositiveInt | None = None
    """Of each layer. By default as many as a token is sent to."""
    choice: Choice = Choice.common
    score: Score = Score.balanced
    shared: bool = True
    """Whether an expert that every token uses is taken as well."""
    energy: float = Field(default=ENERGY, gt=0, le=1)
    fusion: Fusion = Fusion.concatenate
    neurons: PositiveInt = NEURONS
    layers: PositiveInt | None = None
    """So many, evenly spaced. By default all."""
    seed: NonNegativeInt = 0


class Layer(Settings):
    number: int
    experts: tuple[int, ...]
    ranks: tuple[tuple[int, ...], ...]
    scales: tuple[float, float, float]
    """Each projection is saved over its largest value, so that float16 loses nothing to range."""


class Manifest(Settings):
    format: Literal[1] = 1
    model: str
    revision: str
    extraction: Extraction
    layers: Annotated[tuple[Layer, ...], Field(min_length=1)]


def evenly_spaced(available: int, wanted: int) -> list[int]:
    """The first and the last, and between them. A single one is the middle."""
    places = np.linspace(0, available - 1, wanted) if wanted > 1 else [(available - 1) / 2]
    return [int(place + 0.5) for place in places]


def source_of(model: str, revision: str) -> HubModel:
    return HubModel.parse(model) if Path(model).is_absolute() else HubModel(model, revision)


def extract(
    activation: Activation, out: Path, settings: Extraction | None = None, model: str | None = None
) -> "Knowledge":
    """Write `out`, holding one layer's experts at a time. `model` is a source that has moved."""
    settings = settings or Extraction()
    source = HubModel.parse(model) if model else source_of(activation.model, activation.revision)
    selected = activation.select(settings.experts, settings.choice, settings.score, settings.seed)
    if source.version() != activation.revision:
        log.warn(f"{source.name}: cannot tell that this is the model that was profiled")
    files, scores = ExpertFiles(source), commonness(activation.shares, settings.score)
    depth, tensors, layers = len(activation.layers), {}, []
    for at in log.track(evenly_spaced(depth, min(depth, settings.layers or depth)), "layers"):
        number, chosen = activation.layers[at], selected[at].tolist()
        experts, weights = files.routed(number, chosen), scores[at, chosen]
        if settings.shared and (shared := files.shared(number)) is not None:
            experts = np.concatenate([experts, as_experts(shared, experts.shape[2])], axis=1)
            weights = np.pad(weights, (0, experts.shape[1] - len(chosen)), constant_values=1)
        experts[:2] *= files.gain(number)
        fused, ranks = consolidate(
            experts, weights, settings.energy, settings.fusion, settings.neurons
        )
        scales = np.abs(fused).max(axis=(1, 2), keepdims=True).clip(min=1e-30)
        tensors[str(number)] = np.ascontiguousarray(fused / scales, np.float16)
        layers.append(
            Layer(number=number, experts=chosen, ranks=tuple(ranks), scales=scales.ravel().tolist())
        )
    manifest = Manifest(
        model=source.name, revision=source.version(), extraction=settings, layers=tuple(layers)
    )
    with atomic_file(out) as scratch:
        safetensors.numpy.save_file(tensors, scratch, {"xpert": manifest.model_dump_json()})
    return Knowledge(out, manifest)


@dataclass(frozen=True)
class Knowledge:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> "Knowledge":
        require_file(path := Path(path), MAX_BYTES)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                saved = (file.metadata() or {}).get("xpert", "")
                manifest = parse_json(path, saved, Manifest, "a knowledge file")
                shapes = [file.get_slice(str(each.number)).get_shape() for each in manifest.layers]
        except safetensors.SafetensorError as error:
            raise UserError(f"{path}: not a knowledge file, or damaged") from error
        if any(len(shape) != 3 or shape[::2] != [3, shapes[0][2]] for shape in shapes):
            raise UserError(f"{path}: its layers do not have one shape")
        return cls(path, manifest)

    def for_depth(self, depth: int) -> Sequence[Layer]:
        """A deeper target takes some layers more than once."""
        return [self.manifest.layers[at] for at in evenly_spaced(len(self.manifest.layers), depth)]

    def neurons(self, layer: Layer) -> Neurons:
        """(3, neurons, hidden), the strongest first."""
        with safetensors.safe_open(self.path, "numpy") as file:
            return (
                file.get_tensor(str(layer.number))
                * np.array(layer.scales, np.float32)[:, None, None]
            )
