"""SVAC first, and then the generator by teacher forcing on SVAC's frozen video features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from icml26.checkpoints import CheckpointFile
from icml26.fitting import Course, fit
from swansphere.ambisonics import Array
from swansphere.clips import Clip
from swansphere.design import PATCH
from swansphere.generator import Conditions, Draws
from swansphere.model import Model
from swansphere.svac import NEGATIVES, Negative
from swansphere.text import text_encoder

MOST_HISTORY_NOISE = 0.5


class SvacCourse(Course):
    patches: int = Field(default=6, ge=1)
    negatives: tuple[Negative, ...] = NEGATIVES


class FlowCourse(Course):
    patches: int = Field(default=40, ge=1)
    """A longer clip gives a random stretch of so many."""
    no_video: float = Field(default=0.4, ge=0, le=1)
    no_text: float = Field(default=0.4, ge=0, le=1)
    no_history: float = Field(default=0.15, ge=0, le=1)
    """How often a past patch is pure noise."""


class Batch(NamedTuple):
    latents: Tensor
    conditions: Conditions


def _stretches(
    clips: Sequence[Clip], rows: int, patches: int, rng: np.random.Generator
) -> list[tuple[int, slice, slice]]:
    """Each row's clip, its patches and its latent frames. The shortest clip sets the length."""
    chosen = rng.choice(len(clips), rows, replace=rows > len(clips))
    lengths = np.array([len(clips[index].frames) for index in chosen])
    count = min(patches, lengths.min())
    return [
        (index, slice(first, first + count), slice(PATCH * first, PATCH * (first + count)))
        for index, first in zip(chosen, rng.integers(lengths - count + 1), strict=True)
    ]


def train_svac(
    model: Model,
    clips: Sequence[Clip],
    course: SvacCourse,
    seed: int = 0,
    checkpoint: CheckpointFile | None = None,
) -> list[float]:
    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        chosen = _stretches(clips, rows, course.patches, rng)
        frames = np.stack([clips[index].frames[seen] for index, seen, _ in chosen])
        latents = np.stack([clips[index].latents[heard] for index, _, heard in chosen])
        return model.svac.loss(frames, latents, course.negatives, rng)

    return fit(model.svac, loss, course, "SVAC", (seed, 0), checkpoint)


class Teacher:
    """Serves batches, with the video and text encoded once."""

    def __init__(self, model: Model, clips: Sequence[Clip], course: FlowCourse) -> None:
        self.model, self.clips, self.course = model, clips, course
        self.features = [model.watch(clip.frames).cpu() for clip in clips]
        text_encoder(model.design.text_encoder).remember([clip.caption for clip in clips])

    def batch(self, rng: np.random.Generator, rows: int, prompted: bool = False) -> Batch:
        """`prompted` keeps at least one of video and text in each row."""
        chosen, course = _stretches(self.clips, rows, self.course.patches, rng), self.course
        watched, told = rng.random(rows) >= course.no_video, rng.random(rows) >= course.no_text
        watched |= prompted & ~told
        video = torch.stack([self.features[index][seen] for index, seen, _ in chosen])
        texts = [
            self.clips[i].caption * keep
            for (i, *_), keep in zip(chosen, told.tolist(), strict=True)
        ]
        latents = np.stack([self.clips[index].latents[heard] for index, _, heard in chosen])
        conditions = self.model.conditions(video * torch.from_numpy(watched)[:, None, None], texts)
        return Batch(torch.from_numpy(latents).to(self.model.device), conditions)

    def draws(self, latents: Tensor, rng: np.random.Generator) -> Draws:
        """Half of the rows have a noisy past, with γ up to 0.5."""
        rows, patches = len(latents), latents.shape[1] // PATCH
        gamma = rng.uniform(0, MOST_HISTORY_NOISE, (rows, 1)) * (rng.random((rows, 1)) < 0.5)
        arrays: list[Array] = [
            rng.standard_normal(latents.shape, np.float32),
            rng.random((rows, patches)),
            np.where(rng.random((rows, patches)) < self.course.no_history, 1, gamma),
            rng.standard_normal((rows, patches, self.model.design.sizes.bottleneck)),
        ]
        return Draws(*(torch.from_numpy(each).float().to(latents) for each in arrays))


def train_generator(
    teacher: Teacher, seed: int = 0, checkpoint: CheckpointFile | None = None
) -> list[float]:
    generator = teacher.model.generator

    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        latents, conditions = teacher.batch(rng, rows)
        return generator.flow_loss(latents, conditions, teacher.draws(latents, rng)).mean()

    return fit(generator, loss, teacher.course, "generator", (seed, 1), checkpoint)
