"""Supervised fine-tuning, on bare answers or on reasoning traces."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import Course, fit
from robusttom.policy import Policy, Sample
from robusttom.vision import VisionPolicy


def supervise(
    policy: Policy,
    draw: Callable[[np.random.Generator, int], Sequence[Sample]],
    course: Course,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> list[float]:
    """Minimise the mean −log π of the reply tokens of `draw(rng, rows)`. Returns the losses."""

    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        return -policy(draw(rng, rows)).mean()

    idle = isinstance(policy, VisionPolicy)  # part of a vision tower often goes unread
    return fit(policy, loss, course, "SFT", [seed], checkpoint, idle_parameters=idle)
