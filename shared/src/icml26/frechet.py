"""The Fréchet distance, which the papers that generate sound report."""

import numpy as np
from numpy.typing import NDArray


def frechet_distance(first: NDArray[np.floating], second: NDArray[np.floating]) -> float:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½) of two sets of embeddings (N, D).

    With Σ = AᵀA, the last trace is the sum of A₁A₂ᵀ's singular values, which also holds for N < D.
    """
    a, b = ((x - x.mean(0, dtype=float)) / np.sqrt(len(x) - 1) for x in (first, second))
    apart = np.square(first.mean(0, dtype=float) - second.mean(0, dtype=float)).sum()
    shared = np.linalg.norm(a @ b.T, "nuc")
    return float(max(0, apart + np.square(a).sum() + np.square(b).sum() - 2 * shared))
