"""The pre-training loop. Its result does not depend on interruptions or the number of processes."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import nn

from audiomosaic.masking import Masking
from audiomosaic.model import Model
from audiomosaic.optimisation import adamw, share_of, shuffled, take_step
from audiomosaic.recordings import Corpus, Spectra
from icml26 import log
from icml26.checkpoints import CheckpointFile
from icml26.launching import start_accelerator
from icml26.settings import Settings

SECONDS_BETWEEN_CHECKPOINTS = 30.0
SAVING_SHARE = 0.02
"""A large model is saved more seldom, so that saving takes no more than this of the time."""


class Recipe(Settings):
    """The defaults are the paper's."""

    epochs: PositiveInt = 400
    steps: PositiveInt | None = None
    """Takes the place of `epochs`."""
    batch: int = Field(default=6144, ge=2)
    """Over all processes together."""
    chunk: PositiveInt | None = 64
    """The most examples in one pass of the encoder. It changes memory and time, not the result."""
    rate: PositiveFloat = 6e-4
    warm_up: NonNegativeFloat = 0.0025
    weight_decay: NonNegativeFloat = 0.05
    drop_path: float = Field(default=0.1, ge=0, lt=1)
    temperature: PositiveFloat = 0.1
    projector: tuple[PositiveInt, PositiveInt] = (512, 128)
    masking: Masking = Masking()
    augmentation: float = Field(default=1.0, ge=0, le=1)
    """Scales the probability of each effect."""
    segment: PositiveFloat = 10.0
    """Both views come from one stretch of about this many seconds."""
    readers: NonNegativeInt = 8
    """Threads that read ahead."""


class Draw(NamedTuple):
    """Random choices are made for the whole batch, and each process takes its rows of them."""

    rng: np.random.Generator
    size: int
    rows: slice


class Objective(nn.Module):
    def __init__(self, model: Model, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe

    def backward(self, spectra: Spectra, draw: Draw, accelerator: Accelerator) -> float:
        """Leave the batch's gradient in the weights, and return its loss."""
        raise NotImplementedError


def pretrain(
    model: Model,
    corpus: Corpus,
    recipe: Recipe,
    kind: Callable[[Model, Recipe], Objective],
    seed: int,
    device: str,
    checkpoint: CheckpointFile | None = None,
) -> list[float]:
    """Train the encoder in place, and return each step's loss."""
    accelerator = start_accelerator(device)
    batch, rows = share_of(accelerator, recipe.batch, len(corpus))
    steps = recipe.steps or recipe.epochs * (len(corpus) // batch)
    torch.manual_seed(seed)
    objective = kind(model, recipe).to(accelerator.device).train()
    optimiser = adamw([(objective, recipe.rate)], recipe.weight_decay)
    losses: list[float] = []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(objective, optimiser) as notes:
            losses = list(notes["losses"])
        log.info(f"resuming after step {len(losses):,} of {steps:,}")
    remaining, due = range(len(losses), steps), time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    order = (indices[rows] for indices in shuffled(len(corpus), batch, seed, remaining))
    with log.progress("steps", steps) as advance:
        advance(len(losses))
        for step, (_, spectra) in enumerate(corpus.batches(order, recipe.readers), len(losses)):
            draw = Draw(np.random.default_rng([seed, step, 1]), batch, rows)
            losses.append(objective.backward(spectra.to(accelerator.device), draw, accelerator))
            take_step(optimiser, losses[-1], step, steps, recipe.warm_up)
            advance(1)
            if checkpoint and accelerator.is_main_process and (now := time.monotonic()) >= due:
                checkpoint.save(objective, optimiser, losses=[round(x, 5) for x in losses])
                pause = (time.monotonic() - now) / SAVING_SHARE
                due = now + max(SECONDS_BETWEEN_CHECKPOINTS, pause)
    model.eval()
    return losses
