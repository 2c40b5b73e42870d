"""Muon, with which a small transformer learns from scratch in about half of AdamW's steps.

torch's own takes only matrices, so that a model needs two optimisers, and it computes in bfloat16,
which is slow on many CPUs.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from icml26.optimisation import Schedule

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.775, 2.0315)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Roughly UVᵀ of each USVᵀ in (count, rows, columns), by five Newton–Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        mixed = torch.baddbmm(gram, gram, gram, beta=QUINTIC[1], alpha=QUINTIC[2])
        x = torch.baddbmm(x, mixed, x, beta=QUINTIC[0])
    return x.mT if tall else x


class Muon(torch.optim.AdamW):
    """Hidden matrices follow their orthogonalised momentum, at AdamW's size. The rest use AdamW."""

    def __init__(self, module: nn.Module, schedule: Schedule) -> None:
        groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
        for name, weight in module.named_parameters():
            if weight.requires_grad:
                groups[weight.ndim == 2 and "embed" not in name].append(weight)
        hidden = {"params": groups[True], "weight_decay": schedule.weight_decay}
        listed = [hidden, {"params": groups[False], "weight_decay": 0}]
        super().__init__(listed, betas=(0.9, 0.95), fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group, alike = self.param_groups[0], defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                if not (state := self.state[weight]):  # AdamW loads no state without a step count
                    state.update(step=torch.zeros(()), mean=torch.zeros_like(weight))
                update = weight.grad.lerp(state["mean"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                alike[weight.shape].append((weight, update))
                weight.grad = None
        for shape, pairs in alike.items():
            weights, updates = zip(*pairs, strict=True)
            for weight, update in zip(weights, orthogonalised(torch.stack(updates)), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * 0.2 * max(shape) ** 0.5)
        super().step(closure)
