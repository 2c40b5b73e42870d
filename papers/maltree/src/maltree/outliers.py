"""Samples that sit far from the rest of their family."""

import numpy as np

from maltree.samples import Samples
from maltree.tree import Indices, Tree

SMALLEST_FAMILY = 4


def find_outliers(tree: Tree, samples: Samples) -> Indices:
    """The leaves whose median path length to the rest of their family is above Q3 + 1.5·IQR."""
    outliers: list[int] = []
    for leaves in samples.of_leaves(tree).by_family(SMALLEST_FAMILY).values():
        rows = enumerate(tree.path_lengths(leaves))
        medians = np.array([np.median(np.delete(row, own)) for own, row in rows])
        first, third = np.percentile(medians, [25, 75])
        rounding = 1e-9 * tree.depth.max()
        outliers += leaves[medians > third + 1.5 * (third - first) + rounding].tolist()
    return np.array(sorted(outliers), np.intp)
