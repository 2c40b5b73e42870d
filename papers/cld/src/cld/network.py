"""The two-layer ReLU network that the convex program trains, and its certificate.

Plain NumPy, so that using a trained head never waits for JAX.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Bound = Literal["pairwise", "paper"]

ROWS_AT_A_TIME = 4096


@dataclass(frozen=True)
class ReluNetwork:
    """f_k(h) = Σ_p relu(h·v_kp + a_kp) − relu(h·w_kp + b_kp).

    `weights` is (features, classes, 2, gates), with v and w along the third axis.
    `biases` is (classes, 2, gates).
    """

    weights: Floats
    biases: Floats

    def logits(self, features: Floats) -> Floats:
        """(n, features) → (n, classes)."""
        scores = np.empty((len(features), len(self.biases)))
        for start in range(0, len(features), ROWS_AT_A_TIME):
            rows = slice(start, start + ROWS_AT_A_TIME)
            hidden = np.maximum(np.tensordot(features[rows], self.weights, 1) + self.biases, 0)
            scores[rows] = (hidden[:, :, 0] - hidden[:, :, 1]).sum(axis=-1)
        return scores

    def lipschitz_bounds(self) -> Floats:
        """B_k = Σ_p ‖v_kp‖₂ + ‖w_kp‖₂, so that |f_k(h+δ) − f_k(h)| ≤ B_k‖δ‖₂. Shape (classes,)."""
        return np.linalg.norm(self.weights, axis=0).sum(axis=(1, 2))

    def margin(self, features: Floats) -> Floats:
        """m = f_y − max_{k≠y} f_k, for the predicted class y. Shape (n,)."""
        ranked = np.sort(self.logits(features), axis=1)
        return ranked[:, -1] - ranked[:, -2]

    def certified_radius(self, features: Floats, bound: Bound = "pairwise") -> Floats:
        """No change to a row that is shorter than this, in ℓ₂, alters its label. Shape (n,).

        `paper` is m / (2 Σ_k B_k). `pairwise` is ours, min_{k≠y} (f_y − f_k) / (B_y + B_k), and is
        at least twice as large.
        """
        if bound not in ("pairwise", "paper"):
            raise ValueError(f"bound must be 'pairwise' or 'paper', not {bound!r}")
        logits, slopes = self.logits(features), self.lipschitz_bounds()
        winner = logits.argmax(axis=1)
        leads = logits.max(axis=1, keepdims=True) - logits
        closing_rate = 2 * slopes.sum() if bound == "paper" else slopes[winner, None] + slopes
        radii = leads / np.maximum(closing_rate, 1e-300)
        radii[np.arange(len(radii)), winner] = np.inf
        return radii.min(axis=1)
