"""Supervised fine-tuning on episodes, with everything that the environment wrote masked."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import Course, fit
from icml26.settings import Settings
from kbqar1.policy import Policy, Transcript

POOL = 4  # a batch is the like-sized part of so many batches' worth, to pad less


class SftSettings(Settings):
    epochs: PositiveFloat = 3
    rate: PositiveFloat = 1e-3
    batch: PositiveInt = 32


def supervise(
    policy: Policy,
    transcripts: Sequence[Transcript],
    settings: SftSettings,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> list[float]:
    """Minimise the mean of −log π over the policy's own tokens. Returns each step's loss."""

    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        drawn = [transcripts[place] for place in rng.integers(len(transcripts), size=POOL * rows)]
        drawn.sort(key=lambda transcript: len(transcript.tokens))
        first = rows * int(rng.integers(POOL))
        return -policy(drawn[first : first + rows]).mean()

    steps = math.ceil(settings.epochs * len(transcripts) / settings.batch)
    course = Course(steps=steps, rate=settings.rate, batch=settings.batch, weight_decay=0.01)
    return fit(policy, loss, course, "SFT", [seed], checkpoint)
