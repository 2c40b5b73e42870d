"""The graph of which family descends from which."""

import itertools
from typing import Literal

import networkx as nx
import numpy as np

from icml26.errors import UserError
from maltree.samples import Samples
from maltree.tree import Tree

Keep = Literal["outgoing", "incoming", "all"]


def family_graph(
    tree: Tree, samples: Samples, keep: Keep = "outgoing", min_samples: int = 1
) -> nx.DiGraph:
    """For each two families, take the common ancestor of all their leaves and each family's median
    distance to it. An edge runs from the nearer to the farther, weighted by the nearer median.

    `outgoing` keeps each family's lightest outgoing edge, as the paper does. `incoming` keeps its
    lightest incoming one, so that a family has one parent and any number of children. Of equally
    light edges, the one to the family of closest median stays.

    A median distance to an ancestor is the median depth less the ancestor's depth, so edges always
    run from the shallower family to the deeper, and moving the root can turn them round.
    """
    samples = samples.of_leaves(tree)
    families = samples.by_family(min_samples)
    if not families:
        raise UserError(f"{samples.source}: no family has {min_samples} or more of the leaves")
    graph = nx.DiGraph()
    depth, ends = {}, {}
    for family, leaves in families.items():
        depth[family] = float(np.median(tree.depth[leaves]))
        ends[family] = leaves[np.argsort(tree.position[leaves])[[0, -1]]]
        graph.add_node(family, samples=len(leaves), median_depth=depth[family])
        if len(dates := samples.first_seen[leaves][samples.dated[leaves]]):
            graph.nodes[family]["first_seen"] = str(dates.min())
    rounding = 1e-9 * tree.depth.max()
    edges = []
    for near, far in itertools.combinations(sorted(families, key=depth.__getitem__), 2):
        if (gap := depth[far] - depth[near]) > rounding:
            ancestor = tree.common_ancestor(np.concatenate([ends[near], ends[far]]))
            edges.append((depth[near] - float(tree.depth[ancestor]), gap, near, far))
    served = set()
    for weight, _, near, far in sorted(edges):
        owner = {"outgoing": near, "incoming": far, "all": (near, far)}[keep]
        if owner not in served:
            served.add(owner)
            first, later = (graph.nodes[family].get("first_seen") for family in (near, far))
            graph.add_edge(
                near, far, weight=weight, against_dates=bool(first and later and later < first)
            )
    return graph
