"""Exact neighbour joining beside `anjl.dynamic_nj`, on the same float32 matrix and all cores.

The clock runs from the finished matrix to the finished joins, after compiling. Each side reads
its own layout, and may overwrite it.
"""

import sys
import time

import anjl
import numpy as np
from scipy.spatial.distance import pdist

from icml26 import log
from icml26.data import DataUnavailable, fetch
from maltree import Tree, read_samples, robinson_foulds
from maltree.datasets import MALWAREBAZAAR
from maltree.distances import Vectors
from maltree.joining import neighbour_joining
from maltree.triangle import DOUBLE_PRECISION_UP_TO, Triangle

SIZES = [int(size) for size in sys.argv[1:]] or [8000, 16_000]
REPEATS = 3


def clustered(size):
    """Families of 100 on average, in 64 dimensions."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(size // 100, 64))
    points = centres[random.integers(len(centres), size=size)] + 0.3 * random.normal(
        size=(size, 64)
    )
    return Vectors(points, [])


def condensed(space):
    if isinstance(space, Vectors):
        return pdist(space.values).astype(np.float32)
    rows = (space.between(slice(i, i + 1), slice(i + 1, None))[0] for i in range(len(space)))
    return np.concatenate([row.astype(np.float32) for row in rows])


def ours(space):
    triangle, names = Triangle.of(space), [*map(str, range(len(space)))]
    start = time.perf_counter()
    tree = neighbour_joining(names, triangle)
    return time.perf_counter() - start, tree


def theirs(matrix, size):
    matrix = matrix.copy()
    start = time.perf_counter()
    joins = anjl.dynamic_nj(matrix, copy=False)
    seconds = time.perf_counter() - start
    parent, length = np.full(2 * size - 1, -1), np.zeros(2 * size - 1)
    parent[joins[:, :2].astype(int)] = np.arange(size, 2 * size - 1)[:, None]
    length[joins[:, :2].astype(int)] = joins[:, 2:4]
    return seconds, Tree([*map(str, range(size))], parent, length)


def main():
    log.silence()
    ours(clustered(DOUBLE_PRECISION_UP_TO + 1))
    theirs(condensed(clustered(500)), 500)
    cases = [("clustered", clustered(size)) for size in SIZES]
    try:
        digests = read_samples(fetch(MALWAREBAZAAR).folder / "clust_389300.csv").distances
        cases += [("MalwareBazaar", digests.take(np.arange(min(n, len(digests))))) for n in SIZES]
    except DataUnavailable as error:
        log.warn(str(error))
    rows = []
    for name, space in cases:
        matrix = condensed(space)
        trials = [(ours(space), theirs(matrix, len(space))) for _ in range(REPEATS)]
        fast, slow = (np.median([trial[side][0] for trial in trials]) for side in (0, 1))
        difference = robinson_foulds(trials[0][0][1], trials[0][1][1])
        cells = [f"{fast:.2f}", f"{slow:.2f}", f"{slow / fast:.1f}×", f"{difference:.4f}"]
        rows.append([name, f"{len(space):,}", *cells])
    log.print_table(["data", "samples", "maltree, s", "anjl, s", "speed-up", "RF between"], rows)


if __name__ == "__main__":
    main()
