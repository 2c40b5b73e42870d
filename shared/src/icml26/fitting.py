"""A torch training loop that resumes, and that runs under `accelerate launch`."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import PositiveInt
from torch import Tensor, nn

from icml26 import log
from icml26.checkpoints import CheckpointFile
from icml26.launching import rows_of, start_accelerator
from icml26.optimisation import Schedule, adamw, take_step

CHECKPOINT_SECONDS = 60

Loss = Callable[[np.random.Generator, int], Tensor]
"""Of a batch of so many rows. All its chance must come from the generator, for resuming."""


class Course(Schedule):
    batch: PositiveInt = 32


class _Objective(nn.Module):
    """DDP follows only what happens inside a module's `forward`."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.loss = network, loss

    def forward(self, rng: np.random.Generator, rows: int) -> Tensor:
        return self.loss(rng, rows)


def own_device(device: str) -> str:
    """This process's, where each has a GPU of its own."""
    return str(start_accelerator(device).device)


def fit(
    network: nn.Module,
    loss: Loss,
    course: Course,
    name: str,
    seed: Sequence[int],
    checkpoint: CheckpointFile | None = None,
) -> list[float]:
    """Train a network that is on `own_device`, in place. Returns each step's loss."""
    accelerator = start_accelerator(next(network.parameters()).device.type)
    rows, optimiser = rows_of(accelerator, course.batch), adamw(network, course)
    losses: list[float] = []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(network, optimiser) as notes:
            losses = list(notes["losses"])
    objective, saved = accelerator.prepare(_Objective(network, loss)), time.monotonic()
    for step in log.track(range(len(losses), course.steps), name):
        value = objective(np.random.default_rng([*seed, step, rows[0]]), len(rows))
        accelerator.backward(value)
        losses.append(value.item())
        take_step(optimiser, losses[-1], step, course)
        due = time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == course.steps
        if checkpoint and due and accelerator.is_main_process:
            checkpoint.save(network, optimiser, losses=losses)
            saved = time.monotonic()
    return losses
