"""Faster frozen linear layers on AMD and Intel processors.

torch multiplies float32 matrices with MKL, which takes two to three times as long as oneDNN does
with weights packed beforehand: on AMD's always, and on Intel's for the few rows of a decoding step.
"""

from typing import Any

import torch
from torch import Tensor, nn

from icml26.devices import processor

# Some architectures compute with other layers' weights directly, which a packed one does not allow.
PACKED = {"q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj", "lm_head"}
PACKED_IN_T5 = {"q", "k", "v", "o", "wi", "wi_0", "wi_1", "wo"}


class PackedLinear(nn.Module):
    """y = x·Wᵀ + b, with no gradient."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: "TwoWayLinear") -> Tensor:
        context.layer = layer
        return torch.ops.mkldnn._linear_pointwise(x, layer.ahead, layer.bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        back = context.layer.back
        return torch.ops.mkldnn._linear_pointwise(gradient, back, None, "none", [], ""), None


class TwoWayLinear(nn.Module):
    """y = x·Wᵀ + b, with a gradient for x alone. It holds W twice, packed for each direction."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        pack, self.bias = torch.ops.mkldnn._reorder_linear_weight, bias
        self.ahead, self.back = (pack(w.detach().contiguous()) for w in (weight, weight.T))

    def forward(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self)


def can_pack() -> bool:
    """The two operators are not public, so a release of torch may lack them."""
    operators = ("_reorder_linear_weight", "_linear_pointwise")
    return all(hasattr(torch.ops.mkldnn, name) for name in operators)


def packing_pays() -> bool:
    return any(maker in processor() for maker in ("AMD", "Intel")) and can_pack()


def pack_linear_layers(module: nn.Module, two_way: bool = False) -> None:
    """In place and one layer at a time, so that memory never holds the old weights too.

    `two_way` lets a gradient pass through, to train what comes before the model.
    """
    names = PACKED | PACKED_IN_T5 if type(module).__name__.startswith("T5") else PACKED
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if name in names and type(child) is nn.Linear:
            packed = TwoWayLinear(child.weight, child.bias) if two_way else PackedLinear(child)
            setattr(module, name, packed)
        elif two_way and type(child).__name__ == "Conv1D":  # GPT-2's transposed linear layer
            setattr(module, name, TwoWayLinear(child.weight.T, child.bias))
        else:
            pack_linear_layers(child, two_way)
