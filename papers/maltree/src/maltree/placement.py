"""Puts new samples onto a tree without moving what is there."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from icml26 import log
from icml26.errors import UserError
from maltree.samples import Samples
from maltree.tree import Floats, Indices, Tree


@dataclass(frozen=True)
class Placement:
    id: str
    nearest: str
    nearest_family: str
    distance: float
    """To the nearest leaf."""
    branch_length: float


def place(tree: Tree, samples: Samples, neighbours: int = 25) -> tuple[Tree, list[Placement]]:
    """Attach every sample that the tree lacks. `samples` must also hold the tree's own leaves.

    Each goes where Σᵢ (δᵢ − tᵢ)²/δᵢ² is least over its nearest leaves, δ being the measured and t
    the path distance (least-squares placement, as in Balaban, Sarmashghi and Mirarab, 2020). New
    samples are placed independently, so two of them may be closer than the tree shows.
    """
    old = samples.of_leaves(tree)
    known = set(old.ids)
    rows = np.array([row for row, name in enumerate(samples.ids) if name not in known], np.intp)
    if not len(rows):
        raise UserError(f"{samples.source}: every sample is in the tree already")
    row_of = {name: row for row, name in enumerate(samples.ids)}
    space = samples.distances.take(np.array([*(row_of[name] for name in old.ids), *rows]))
    placements, spots = [], []
    for index, row in enumerate(log.track(rows.tolist(), "samples"), len(tree)):
        (distances,) = space.between(slice(index, index + 1), slice(len(tree)))
        near = np.argsort(distances, kind="stable")[:neighbours]
        nearest, closest = int(near[0]), float(distances[near[0]])
        if closest == 0 or len(tree) == 1:
            node, height, pendant = nearest, 0.0, closest
        else:
            weights = np.zeros(len(tree))
            weights[near] = (closest / distances[near]) ** 2
            node, height, pendant = _best_branch(tree.parent, tree.length, distances, weights)
        spots.append((node, height, pendant))
        placements.append(
            Placement(samples.ids[row], old.ids[nearest], old.families[nearest], closest, pendant)
        )
    return _graft(tree, [placement.id for placement in placements], spots), placements


@njit(cache=True)
def _best_branch(
    parent: Indices, length: Floats, distances: Floats, weights: Floats
) -> tuple[int, float, float]:
    """The node below the best branch, the height above it, and the new branch's length.

    With e = δ − (path from the leaf to a node), the sums (Σw, Σwe, Σwe²) over the leaves below and
    above each branch give its best spot in closed form, so all branches take one pass each way.
    """
    nodes = len(parent)
    below, everyone = np.zeros((nodes, 3)), np.zeros((nodes, 3))
    count = np.zeros(nodes, np.intp)
    for leaf, weight in enumerate(weights):
        count[leaf] = weight > 0
        for power in range(3):
            below[leaf, power] = weight * distances[leaf] ** power
    for node in range(nodes - 1):
        up = parent[node]
        count[up] += count[node]
        w, we, wee = _further(below[node, 0], below[node, 1], below[node, 2], length[node])
        below[up, 0] += w
        below[up, 1] += we
        below[up, 2] += wee
    everyone[-1] = below[-1]
    best, least = (0, 0.0, distances[0]), np.inf
    for node in range(nodes - 2, -1, -1):
        if count[node] == 0:
            continue
        span, up = length[node], parent[node]
        w, we, wee = below[node, 0], below[node, 1], below[node, 2]
        _, lifted, lifted_square = _further(w, we, wee, span)
        rest = everyone[up, 0] - w, everyone[up, 1] - lifted, everyone[up, 2] - lifted_square
        v, ve, vee = _further(rest[0], rest[1], rest[2], span)
        everyone[node, 0], everyone[node, 1], everyone[node, 2] = w + v, we + ve, wee + vee
        if count[node] == count[-1] or v <= 0:
            continue
        # At height x with a new branch y, the residuals are e − x − y below and e + x − y above.
        under, over, span = we / w, ve / v, max(span, 0.0)
        height = (under - over) / 2 if under + over > 0 else (we - ve) / (w + v)
        height = min(max(height, 0.0), span)
        pendant = max((we + ve - height * (w - v)) / (w + v), 0.0)
        error = (
            _further(w, we, wee, height + pendant)[2] + _further(v, ve, vee, pendant - height)[2]
        )
        if error < least:
            best, least = (node, height, pendant), error
    return best


@njit(cache=True)
def _further(w: float, we: float, wee: float, step: float) -> tuple[float, float, float]:
    """The sums after every e has shrunk by `step`."""
    return w, we - w * step, wee - 2 * step * we + w * step * step


def _graft(tree: Tree, names: list[str], spots: list[tuple[int, float, float]]) -> Tree:
    size, added = len(tree), len(names)
    moved = np.where(tree.parent >= 0, tree.parent + added, -1).tolist()
    parent = [*moved[:size], *[-1] * added, *moved[size:]]
    length = [*tree.length[:size], *(pendant for _, _, pendant in spots), *tree.length[size:]]
    # From the top of each branch down, so that a height is always on the node's own branch.
    for leaf, (node, height, _) in sorted(enumerate(spots, size), key=lambda spot: -spot[1][1]):
        node += added * (node >= size)
        parent.append(parent[node])
        length.append(length[node] - height)
        parent[node] = parent[leaf] = len(parent) - 1
        length[node] = height
    return Tree.from_parents([*tree.names, *names], parent, length)
