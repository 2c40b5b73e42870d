"""Exact neighbour joining and UPGMA."""

import numba
import numpy as np

from icml26 import log
from maltree import joining_kernels as kernels
from maltree.tree import Floats, Indices, Tree
from maltree.triangle import Triangle

JOINS_PER_CALL = 64  # between calls the progress bar moves and Ctrl-C is heard


def neighbour_joining(names: list[str], distances: Triangle) -> Tree:
    """Saitou and Nei (1987). With r nodes left and row sums R, join the i, j that minimise

    Q = (r − 2)·dᵢⱼ − Rᵢ − Rⱼ;  Lᵢ = dᵢⱼ/2 + (Rᵢ − Rⱼ)/(2(r − 2));  dᵤₖ = (dᵢₖ + dⱼₖ − dᵢⱼ)/2.

    The last three nodes meet at the root. A negative length becomes 0.
    """
    pairs, between, lead = _join_all(distances, average=False)
    parent, length = _parents(pairs), np.zeros(2 * len(names) - 1)
    length[pairs[:, 0]], length[pairs[:, 1]] = (between + lead) / 2, (between - lead) / 2
    if len(names) > 2:
        other, root = np.sort(pairs[-1])
        parent, length = parent[:-1], length[:-1]
        parent[other], length[other] = root, between[-1]
        parent[root], length[root] = -1, 0.0
    return Tree(names, parent, np.maximum(length, 0.0))


def upgma(names: list[str], distances: Triangle) -> Tree:
    """Sokal and Michener (1958). Merge the closest clusters at height dᵢⱼ/2, then

    dᵤₖ = (nᵢ·dᵢₖ + nⱼ·dⱼₖ)/(nᵢ + nⱼ), where n counts a cluster's samples.
    """
    pairs, between, _ = _join_all(distances, average=True)
    parent, height = _parents(pairs), np.concatenate([np.zeros(len(names)), between / 2])
    return Tree(names, parent, np.maximum(height[parent] - height, 0.0))


def _parents(pairs: Indices) -> Indices:
    size = len(pairs) + 1
    parent = np.full(2 * size - 1, -1)
    parent[pairs] = np.arange(size, 2 * size - 1)[:, None]
    return parent


def _join_all(distances: Triangle, average: bool) -> tuple[Indices, Floats, Floats]:
    size, capacity, values = distances.size, distances.capacity, distances.values
    rows = kernels.Rows(
        node=np.arange(capacity),
        total=np.full(capacity, float(average)),
        offset=np.zeros(capacity, values.dtype),
        partner=np.zeros(capacity, np.intp),
        partner_distance=np.full(capacity, kernels.FAR),
        floor=np.full(capacity, -kernels.FAR),  # so the first search scans every row
    )
    if not average:
        kernels.add_row_sums(values, size, rows.total)
        rows.offset[:] = rows.total / max(1, size - 2)
    pairs, measures = np.zeros((size - 1, 2), np.intp), np.zeros((size - 1, 2))
    used, drift, lanes = size, 0.0, numba.get_num_threads()
    with log.progress("joins", size - 1) as advance:
        for first in range(0, size - 1, JOINS_PER_CALL):
            stop = min(size - 1, first + JOINS_PER_CALL)
            used, drift = kernels.join(
                values, rows, used, drift, first, stop, average, pairs, measures, lanes
            )
            advance(stop - first)
    return pairs, measures[:, 0], measures[:, 1]
