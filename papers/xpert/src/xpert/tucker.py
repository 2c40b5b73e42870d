"""Tucker decomposition by the higher-order SVD, from each mode's small Gram matrix."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def _gram(tensor: Array, mode: int) -> Array:
    """T₍ₘ₎·T₍ₘ₎ᵀ, with no copy of the unfolding."""
    size = tensor.shape[mode]
    if mode == tensor.ndim - 1:
        rows = tensor.reshape(-1, size)
        return rows.T @ rows
    slabs = tensor.reshape(math.prod(tensor.shape[:mode]), size, -1)
    return sum((slab @ slab.T for slab in slabs), np.zeros((size, size), tensor.dtype))


def mode_product(tensor: Array, matrix: Array, mode: int) -> Array:
    """T ×ₘ M, for M of shape (new size, size of the mode)."""
    before, size, after = tensor.shape[:mode], tensor.shape[mode], tensor.shape[mode + 1 :]
    if not after:
        return (tensor.reshape(-1, size) @ matrix.T).reshape(*before, -1)
    return (matrix @ tensor.reshape(math.prod(before), size, -1)).reshape(*before, -1, *after)


@dataclass(frozen=True)
class Tucker:
    """T ≈ G ×₁ U₁ ×₂ U₂ ×₃ U₃, where the factors Uₘ have orthonormal columns."""

    core: Array
    factors: list[Array]

    def reconstruct(self) -> Array:
        tensor = self.core
        for mode, factor in reversed(list(enumerate(self.factors))):
            tensor = mode_product(tensor, factor, mode)
        return tensor


def hosvd(tensor: Array, energy: float) -> Tucker:
    """Each Uₘ has the fewest left singular vectors of T₍ₘ₎ that hold `energy` of Σσ²."""
    tensor, factors = np.ascontiguousarray(tensor), []
    for mode in range(tensor.ndim):
        values, vectors = np.linalg.eigh(_gram(tensor, mode))
        held = values[::-1].clip(min=0).cumsum(dtype=np.float64)
        rank = 1 + int(np.searchsorted(held, energy * held[-1]))
        factors.append(np.ascontiguousarray(vectors[:, ::-1][:, :rank]))
    for mode, factor in enumerate(factors):
        tensor = mode_product(tensor, factor.T, mode)
    return Tucker(tensor, factors)
