"""DDIM, its inversion, and the two stochastic baselines. `predict(z, t)` gives ε."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Predict = Callable[[Tensor, int], Tensor]


class Step(NamedTuple):
    time: int
    alpha: float
    """ᾱ at `time`."""
    cleaner: float
    """ᾱ one step nearer to the data."""


def schedule(alphas: Tensor, steps: int, start: float = 1.0) -> list[Step]:
    """Evenly spaced, from the data toward noise, as far as the share `start`."""
    times = [round(len(alphas) * (index + 1) / steps) - 1 for index in range(steps)]
    levels = [1.0, *alphas[times].tolist()]
    return list(map(Step, times, levels[1:], levels))[: max(1, round(start * steps))]


def move(z: Tensor, noise: Tensor, old: float, new: float, variance: float = 0.0) -> Tensor:
    """z' = √ᾱ'·(z − √(1−ᾱ)·ε)/√ᾱ + √(1−ᾱ'−σ²)·ε."""
    data = (z - (1 - old) ** 0.5 * noise) / old**0.5
    return new**0.5 * data + max(0, 1 - new - variance) ** 0.5 * noise


def invert(predict: Predict, z: Tensor, steps: Sequence[Step]) -> Tensor:
    for step in steps:
        z = move(z, predict(z, step.time), step.cleaner, step.alpha)
    return z


def sample(predict: Predict, z: Tensor, steps: Sequence[Step]) -> Tensor:
    for step in reversed(steps):
        z = move(z, predict(z, step.time), step.alpha, step.cleaner)
    return z


def noised(z: Tensor, alpha: float, generator: torch.Generator) -> Tensor:
    return alpha**0.5 * z + (1 - alpha) ** 0.5 * torch.randn(z.shape, generator=generator).to(z)


def sdedit(
    predict: Predict, z: Tensor, steps: Sequence[Step], generator: torch.Generator
) -> Tensor:
    return sample(predict, noised(z, steps[-1].alpha, generator), steps)


def ddpm_friendly(
    source: Predict, target: Predict, z: Tensor, steps: Sequence[Step], generator: torch.Generator
) -> Tensor:
    """Noise z afresh for each step, and reuse σₜnₜ = xₜ₋₁ − μₜ(xₜ) under the new prompt."""
    path = [z, *(noised(z, step.alpha, generator) for step in steps)]
    edited = path[-1]
    for step, cleaner, noisier in reversed(list(zip(steps, path, path[1:], strict=False))):
        variance = (1 - step.cleaner) / (1 - step.alpha) * (1 - step.alpha / step.cleaner)
        levels = step.alpha, step.cleaner, variance
        kick = cleaner - move(noisier, source(noisier, step.time), *levels)
        edited = move(edited, target(edited, step.time), *levels) + kick
    return edited
