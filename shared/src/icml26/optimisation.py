"""AdamW with a warm-up and a cool-down, for the papers that train with torch."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from icml26.errors import UserError
from icml26.settings import Settings


class Schedule(Settings):
    steps: PositiveInt
    rate: PositiveFloat
    warm_up: float = Field(default=0.05, ge=0, le=1)
    cool_down: float = Field(default=0.4, ge=0, le=1)
    """The shares of the steps in which the rate rises, and falls to zero."""
    weight_decay: NonNegativeFloat = 0.1


def adamw(module: nn.Module, schedule: Schedule) -> torch.optim.AdamW:
    """Only the layers' matrices decay."""
    groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            groups[weight.ndim > 1 and name.endswith("weight")].append(weight)
    listed = [
        {"params": weights, "weight_decay": schedule.weight_decay * decays}
        for decays, weights in groups.items()
    ]
    return torch.optim.AdamW(listed, betas=(0.9, 0.95), fused=True)


def take_step(optimiser: torch.optim.Optimizer, loss: float, step: int, schedule: Schedule) -> None:
    if not math.isfinite(loss):
        raise UserError(f"training diverged at step {step + 1}; lower the rate")
    rising = (step + 1) / max(1, schedule.warm_up * schedule.steps)
    falling = (schedule.steps - step) / max(1, schedule.cool_down * schedule.steps)
    for group in optimiser.param_groups:
        group["lr"] = schedule.rate * min(1, rising, falling)
    nn.utils.clip_grad_norm_([w for group in optimiser.param_groups for w in group["params"]], 1.0)
    optimiser.step()
    optimiser.zero_grad()


def loss_curve(losses: Sequence[float], points: int = 50) -> list[float]:
    """The means of equal stretches, few enough to keep with a run."""
    return [fmean(part) for part in np.array_split(losses, min(len(losses), points))]
