"""A torch training loop that resumes, and that runs under `accelerate launch`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.optim import Optimizer

from icml26 import log
from icml26.checkpoints import CheckpointFile
from icml26.launching import rows_of, start_accelerator
from icml26.optimisation import Schedule, adamw, take_step

CHECKPOINT_SECONDS = 60

Loss = Callable[[np.random.Generator, int], Tensor]
"""Of a batch of so many rows. All its chance must come from the generator, for resuming."""


class Course(Schedule):
    batch: PositiveInt = 32


@dataclass(frozen=True)
class Watch:
    """Something to measure every so many steps, and after the last."""

    every: int
    measure: Callable[[], float]
    values: list[tuple[int, float]] = field(default_factory=list)
    """(steps done, value). A resumed run gets its earlier ones back."""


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
    make_optimiser: Callable[[nn.Module, Schedule], Optimizer] = adamw,
    watch: Watch | None = None,
    idle_parameters: bool = False,
    same_draws: bool = False,
) -> list[float]:
    """Train a network that is on `own_device`, in place. Returns each step's loss.

    With `same_draws`, all processes get one generator, for a loss that draws the whole batch and
    keeps its own share. Their number then does not change the result.
    """
    accelerator = start_accelerator(next(network.parameters()).device.type, idle_parameters)
    rows, optimiser = rows_of(accelerator, course.batch), make_optimiser(network, course)
    losses: list[float] = []
    watched = watch.values if watch else []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(network, optimiser) as notes:
            losses = list(notes["losses"])
            watched[:] = map(tuple, notes.get("watched", ()))
    objective, saved = accelerator.prepare(_Objective(network, loss)), time.monotonic()
    for step in log.track(range(len(losses), course.steps), name):
        rng = np.random.default_rng([*seed, step, 0 if same_draws else rows[0]])
        value = objective(rng, len(rows))
        accelerator.backward(value)
        losses.append(value.item())
        take_step(optimiser, losses[-1], step, course)
        if watch and ((step + 1) % watch.every == 0 or step + 1 == course.steps):
            watched.append((step + 1, watch.measure()))
        due = time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == course.steps
        if checkpoint and due and accelerator.is_main_process:
            checkpoint.save(network, optimiser, losses=losses, watched=watched)
            saved = time.monotonic()
    return losses
