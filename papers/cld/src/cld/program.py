"""The convex reformulation of a two-layer ReLU network. For each class's one-hot column y:

    minimise    ½‖Σ_p D_p X(v_p − w_p) − y‖² + β Σ_p (‖v_p‖₂ + ‖w_p‖₂)
    subject to  (2D_p − I) X v_p ≥ 0  and  (2D_p − I) X w_p ≥ 0.

The constraints make D_p X v_p equal relu(X v_p), so a solution is a ReLU network.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cld.network import Floats


@dataclass(frozen=True)
class Program:
    features: Floats
    """X, of shape (n, d)."""
    targets: Floats
    """One column y for each class: (n, classes)."""
    patterns: NDArray[np.bool_]
    """The diagonal of each D_p: (n, gates)."""
    beta: float

    def measure(self, weights: Floats) -> tuple[float, float, float]:
        """The objective, the ReLU network's objective and the constraint violation of `weights`.

        `weights` is (d, classes, 2, gates). The second objective has relu(Xv) in place of DXv; the
        two agree where the constraints hold. The violation is ‖min(0, Gu)‖ / ‖Gu‖, where Gu stacks
        the constraints' left sides.
        """
        hidden = np.tensordot(self.features, weights, 1)
        gated, rectified = hidden * self.patterns[:, None, None], np.maximum(hidden, 0)
        penalty = self.beta * np.linalg.norm(weights, axis=0).sum()

        def objective(activations: Floats) -> float:
            fitted = (activations[:, :, 0] - activations[:, :, 1]).sum(axis=-1)
            return float(np.sum((fitted - self.targets) ** 2) / 2 + penalty)

        violation = np.linalg.norm(rectified - gated) / (np.linalg.norm(hidden) or 1)
        return objective(gated), objective(rectified), float(violation)

    def lower_bound(self, residuals: Floats, multipliers: Floats) -> float:
        """A value that the optimum cannot be under, from any guess at the dual variables.

        The dual maximises yᵀα − ½‖α‖² subject to ‖Xᵀ(±D_p α + (2D_p − I)μ)‖₂ ≤ β and μ ≥ 0. Each
        class's `residuals` α (n, classes) and `multipliers` μ (n, classes, 2, gates) are scaled
        together, by the best factor that keeps them feasible.
        """
        patterns = self.patterns[:, None, None]
        pull = residuals[:, :, None, None] * np.array([[1], [-1]]) * patterns
        pull += np.where(patterns, 1, -1) * np.maximum(multipliers, 0)
        largest = np.linalg.norm(np.tensordot(self.features, pull, (0, 0)), axis=0).max(axis=(1, 2))
        gain, curvature = np.sum(self.targets * residuals, axis=0), np.sum(residuals**2, axis=0)
        scale = np.clip(gain / (curvature + 1e-300), 0, self.beta / (largest + 1e-300))
        return float(np.sum(scale * gain - scale**2 * curvature / 2))


def sample_patterns(features: Floats, gates: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """D_p = diag(1[X g_p ≥ 0]) for Gaussian gates g_p. Shape (n, gates)."""
    return features @ rng.standard_normal((features.shape[1], gates)) >= 0
