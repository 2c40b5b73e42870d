"""How candidate replies are ranked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uka.defaults import Rule

Floats = NDArray[np.floating[Any]]
SIGNS = {
    Rule.figure: {True: (1, -1), False: (1, 1)},
    Rule.code: {True: (1, 1), False: (1, -1)},
    Rule.code_zh: {True: (1, 1), False: (-1, -1)},
}
"""Of uncertainty and of support, by whether the agent is in training."""


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def uncertainty(imagined: Floats) -> Floats:
    """U(c) = 1 − mean_u(e_u · m), of embeddings (candidates, hypotheses, samples, d).

    e_u is the direction of the replies imagined under hypothesis u, and m that of their mean.
    """
    directions = _unit(imagined.mean(axis=2))
    centre = _unit(directions.mean(axis=1, keepdims=True))
    return 1 - (directions * centre).sum(axis=2).mean(axis=1)


def support(candidates: Floats, lessons: Floats, nearest: int) -> Floats:
    """S(c), the mean cosine of each candidate (candidates, d) with its nearest lessons (n, d)."""
    if not len(lessons):
        return np.zeros(len(candidates))
    return np.sort(candidates @ lessons.T, axis=1)[:, -nearest:].mean(axis=1)


def scaled(values: Floats) -> Floats:
    return (values - values.min()) / (np.ptp(values) + 1e-8)


def merit(uncertain: Floats, supported: Floats, rule: Rule, training: bool) -> Floats:
    """±Û ± Ŝ. The figure's Û + (1 − Ŝ) differs from Û − Ŝ by a constant."""
    first, second = SIGNS[rule][training]
    return first * scaled(uncertain) + second * scaled(supported)
