"""Faster trainable linear layers on AMD processors, where torch's MKL runs at half oneDNN's speed.

`icml26.llm.packing` does the same for frozen ones.
"""

from typing import Any

import torch
from torch import Tensor, nn

from icml26.devices import processor

FEWEST_ROWS = 128
"""Below this, calling oneDNN costs more than it saves."""


def is_faster() -> bool:
    return "AMD" in processor() and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (for_x, for_weight, for_bias) = context.saved_tensors, context.needs_input_grad
        rows = gradients[0].contiguous()
        return (
            product(rows, weight.T) if for_x else None,
            rows.T @ x if for_weight else None,
            rows.sum(0) if for_bias else None,
        )


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        plain = input.is_cpu and input.dtype == torch.float32
        if not plain or input.numel() < FEWEST_ROWS * self.in_features:
            return super().forward(input)
        rows = _Product.apply(input.flatten(0, -2).contiguous(), self.weight, self.bias)
        return rows.unflatten(0, input.shape[:-1])


def speed_up(network: nn.Module) -> None:
    """In place. The weights and their names stay as they are."""
    for layer in network.modules() if is_faster() else ():
        if type(layer) is nn.Linear:
            layer.__class__ = Linear
