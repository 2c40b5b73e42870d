"""oneDNN's matrix product for experts, which are slices of one weight and not linear layers."""

from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from icml26.onednn import product


class FasterProducts(TorchFunctionMode):
    """Takes over `linear` while no gradient is recorded."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.functional.linear and not kwargs and not torch.is_grad_enabled():
            x, weight, *bias = args
            if x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.numel() and x.ndim > 1:
                return product(x.contiguous(), weight.contiguous(), *bias)
        return func(*args, **(kwargs or {}))
