"""Makes one feed-forward block of several experts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from xpert.checkpoint import Neurons
from xpert.defaults import Fusion
from xpert.tucker import hosvd


def matched(experts: Neurons) -> Neurons:
    """Each expert's neurons in the order and sign most like the first's: (3, n, I, H).

    A neuron computes down · act(gate·x) · (up·x), which is the same if up and down are negated.
    """
    result = experts.copy()
    for at in range(1, experts.shape[1]):
        gate, up, down = experts[:, 0] @ experts[:, at].swapaxes(1, 2)
        rows, order = linear_sum_assignment(gate + np.abs(up + down), maximize=True)
        result[:, at] = experts[:, at, order]
        result[1:, at] *= np.where((up + down)[rows, order] < 0, -1, 1)[:, None]
    return result


def strongest(neurons: Neurons, count: int) -> Neurons:
    """Those with the largest ‖gate‖·‖up‖·‖down‖, strongest first: (3, count, H)."""
    strength = np.linalg.norm(neurons, axis=2).prod(axis=0)
    return neurons[:, np.argsort(-strength, kind="stable")[:count]]


def as_experts(shared: Neurons, width: int) -> Neurons:
    """A wider expert cut into several of `width` neurons, the last filled up with zeros."""
    padded = np.pad(shared, ((0, 0), (0, -shared.shape[1] % width), (0, 0)))
    return padded.reshape(3, -1, width, shared.shape[2])


def consolidate(
    experts: Neurons, scores: NDArray[np.float64], energy: float, fusion: Fusion, most: int
) -> tuple[Neurons, Sequence[tuple[int, ...]]]:
    """At most `most` neurons, (3, neurons, H), and the Tucker ranks of the three projections.

    Neurons are matched first: experts have no common order of them, and the decomposition can only
    find what the experts share if like neurons have like places. An `energy` of 1 skips it.
    """
    if fusion is Fusion.mean or energy < 1:
        experts = matched(experts)
    ranks = [projection.shape for projection in experts]
    for at in range(3) if energy < 1 else ():
        tucker = hosvd(experts[at], energy)
        experts[at], ranks[at] = tucker.reconstruct(), tucker.core.shape
    if fusion is Fusion.mean:
        weights = (scores + 1e-9) / (scores + 1e-9).sum()
        return strongest(np.einsum("e,peih->pih", weights.astype(np.float32), experts), most), ranks
    return strongest(experts.reshape(3, -1, experts.shape[3]), most), ranks
