"""Generates sound for recordings that have their own, and scores it against that."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from icml26.frechet import frechet_distance
from swansphere.ambisonics import Array
from swansphere.clips import Recording
from swansphere.design import Sampling
from swansphere.metrics import direction_errors, embed
from swansphere.model import Model

VIDEO, TEXT, BOTH, CEILING = "video", "text", "video and text", "codec ceiling"
PROMPTS = VIDEO, TEXT, BOTH
BATCH = 64
COLUMNS = {
    "azimuth": "Δθ",
    "elevation": "Δφ",
    "angle": "Δangle",
    "tracking": "Tracking",
    "fd": "FD",
}


class Scored(NamedTuple):
    errors: dict[str, float]
    generated: Array
    real: Array
    """Both are embeddings."""


def generate(
    model: Model, recordings: Sequence[Recording], prompt: str, sampling: Sampling, seed: int
) -> Iterator[Array]:
    """Each recording's AmbiX. The ceiling is its own sound, through the codec."""
    codec, rng = model.design.codec, torch.Generator().manual_seed(seed)
    places = groupby(enumerate(recordings), lambda at: (at[0] // BATCH, len(at[1].frames)))
    for _, group in places:
        numbers, batch = zip(*group, strict=True)
        if prompt == CEILING:
            latents = np.stack([codec.encode(each.foa) for each in batch])
        else:
            video = torch.stack([model.watch(each.frames) for each in batch]) * (prompt != TEXT)
            conditions = model.conditions(
                video, [each.caption * (prompt != VIDEO) for each in batch]
            )
            latents = model.generator.generate(conditions, sampling, rng).cpu().numpy()
        yield from map(codec.decode, latents, (seed + number for number in numbers))


def score(sounds: Iterable[Array], recordings: Sequence[Recording], rate: int) -> list[Scored]:
    return [
        Scored(direction_errors(sound, each.foa, rate), embed(sound, rate), embed(each.foa, rate))
        for sound, each in zip(sounds, recordings, strict=True)
    ]


def summary(scores: Sequence[Scored]) -> dict[str, Any]:
    """The Fréchet distance needs two clips."""
    errors, generated, real = zip(*scores, strict=True)
    means = {name: float(np.mean([each[name] for each in errors])) for name in errors[0]}
    return means | {"fd": frechet_distance(*map(np.stack, (generated, real))) if real[1:] else None}
