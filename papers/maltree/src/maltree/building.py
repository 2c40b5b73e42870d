"""From samples to a rooted tree."""

from typing import Literal

import numpy as np

from icml26.errors import UserError
from maltree.joining import neighbour_joining, upgma
from maltree.outliers import SMALLEST_FAMILY, find_outliers
from maltree.rooting import root_at_leaf, root_at_midpoint
from maltree.samples import Samples
from maltree.tree import Tree
from maltree.triangle import Storage, Triangle

Method = Literal["nj", "upgma"]
Rooting = Literal["built", "midpoint", "earliest"]

METHODS = {"nj": neighbour_joining, "upgma": upgma}


def build(
    samples: Samples,
    method: Method = "nj",
    root: Rooting = "built",
    remove_outliers: bool = False,
    storage: Storage | None = None,
) -> Tree:
    """The tree's leaves are the samples in their order, less any outliers.

    Outliers are found on a first tree, and the tree is then built again without them.
    """
    if root == "earliest":
        _earliest(samples)  # fail before the long part
    if remove_outliers and not samples.by_family(SMALLEST_FAMILY):
        raise UserError(f"{samples.source}: outliers need a family of {SMALLEST_FAMILY} or more")
    tree = METHODS[method](samples.ids, Triangle.of(samples.distances, storage))
    if remove_outliers and len(outliers := find_outliers(tree, samples)):
        kept = samples.take(np.delete(np.arange(len(samples)), outliers))
        return build(kept, method, root, storage=storage)
    return reroot(tree, samples, root)


def reroot(tree: Tree, samples: Samples, root: Rooting) -> Tree:
    if root == "midpoint":
        return root_at_midpoint(tree)
    if root == "earliest":
        return root_at_leaf(tree, _earliest(samples.of_leaves(tree)))
    if root != "built":
        raise ValueError(f"there is no rooting {root!r}")
    return tree


def _earliest(samples: Samples) -> int:
    if not samples.dated.any():
        raise UserError(f"{samples.source}: rooting at the earliest sample needs first_seen dates")
    tied = np.flatnonzero(samples.years == np.nanmin(samples.years))
    return int(min(tied, key=lambda row: samples.ids[row]))
