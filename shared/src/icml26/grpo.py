"""The parts of Group Relative Policy Optimisation that do not depend on the task."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from icml26.checkpoints import trained_weights

if TYPE_CHECKING:
    from accelerate import Accelerator


def advantages(rewards: NDArray[np.float64], scaled: bool = False) -> NDArray[np.float64]:
    """A_i = R_i − mean R within each group, over std R if `scaled`. Shapes are (groups, samples).

    A group of equal rewards gets exact zeros.
    """
    varied = np.ptp(rewards, axis=1, keepdims=True) > 0
    centred = np.where(varied, rewards - rewards.mean(axis=1, keepdims=True), 0)
    return centred / np.where(varied & scaled, rewards.std(axis=1, keepdims=True), 1)


def clipped_gain(new: Tensor, old: Tensor, advantage: Tensor, low: float, high: float) -> Tensor:
    """min(ρA, clip(ρ, 1 − low, 1 + high)·A), with ρ = exp(new − old) of log-probabilities."""
    ratio = (new - old).exp()
    return torch.minimum(ratio * advantage, ratio.clamp(1 - low, 1 + high) * advantage)


def sum_gradients(policy: nn.Module, accelerator: "Accelerator") -> None:
    """Over all processes. DDP cannot do it, as a process may have had nothing to learn from."""
    for weight in trained_weights(policy) if accelerator.num_processes > 1 else ():
        gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
        weight.grad = accelerator.reduce(gradient, "sum")
