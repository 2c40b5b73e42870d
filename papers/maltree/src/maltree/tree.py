"""A rooted tree held in arrays. Nothing recurses, so depth is no limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes 0 … n−1 are the leaves, every child comes before its parent, and the root is last.

    `parent` and `length` have shape (nodes,); the root has parent −1 and length 0.
    """

    names: Sequence[str]
    parent: Indices
    length: Floats

    @classmethod
    def from_parents(cls, names: Sequence[str], parent: ArrayLike, length: ArrayLike) -> "Tree":
        """Renumber inner nodes that come in any order, and drop those that do not branch."""
        above, lengths = np.asarray(parent).tolist(), np.asarray(length, np.float64).tolist()
        children: list[list[int]] = [[] for _ in range(len(above) + 1)]
        for node, up in enumerate(above):
            children[up].append(node)  # −1 files the root in the spare last list
        (root,) = children.pop()
        while len(children[root]) == 1:
            (root,) = children[root]
        above[root], lengths[root] = -1, 0.0
        inner = [root] if children[root] else []
        for node in inner:
            for child in children[node]:
                while len(children[child]) == 1:
                    lengths[children[child][0]] += lengths[child]
                    (child,) = children[child]
                above[child] = node
                if children[child]:
                    inner.append(child)
        kept = np.array([*range(len(names)), *reversed(inner)])
        number = np.full(len(above) + 1, -1)
        number[kept] = np.arange(len(kept))
        return cls(list(names), number[np.array(above)[kept]], np.array(lengths)[kept])

    def __len__(self) -> int:
        return len(self.names)

    @property
    def root(self) -> int:
        return len(self.parent) - 1

    @cached_property
    def children(self) -> list[list[int]]:
        """Each node's children, the smallest clade first, and of equals the earliest leaf's."""
        children: list[list[int]] = [[] for _ in self.parent]
        parents, lowest_leaf = self.parent.tolist(), list(range(len(self.parent)))
        for node, up in enumerate(parents[:-1]):
            lowest_leaf[up] = min(lowest_leaf[up], lowest_leaf[node])
        for node in np.lexsort([np.array(lowest_leaf[:-1]), self.clade_size[:-1]]).tolist():
            children[parents[node]].append(node)
        return children

    @cached_property
    def clade_size(self) -> Indices:
        size = [1] * len(self) + [0] * (len(self.parent) - len(self))
        for node, up in enumerate(self.parent[:-1].tolist()):
            size[up] += size[node]
        return np.array(size)

    @cached_property
    def depth(self) -> Floats:
        """Each node's distance from the root."""
        depth, parents = self.length.tolist(), self.parent.tolist()
        for node in reversed(range(self.root)):
            depth[node] += depth[parents[node]]
        return np.array(depth)

    @cached_property
    def position(self) -> Indices:
        """The place of each node's first leaf when the tree is drawn from top to bottom."""
        position, size = [0] * len(self.parent), self.clade_size.tolist()
        for node in range(self.root, len(self) - 1, -1):
            start = position[node]
            for child in self.children[node]:
                position[child] = start
                start += size[child]
        return np.array(position)

    @cached_property
    def forks(self) -> Indices:
        """Entry p is the common ancestor of the leaves at positions p and p + 1.

        Ancestors have higher numbers, so that of any run of leaves is the run's largest entry.
        """
        forks = np.zeros(len(self) - 1, np.intp)
        later = np.flatnonzero(self.position[:-1] != self.position[self.parent[:-1]])
        forks[self.position[later] - 1] = self.parent[later]
        return forks

    def common_ancestor(self, leaves: Indices) -> int:
        first, last = self.position[leaves].min(), self.position[leaves].max()
        return int(leaves[0] if first == last else self.forks[first:last].max())

    def path_lengths(self, leaves: Indices | None = None) -> Iterator[Floats]:
        """Yield the rows of the matrix of path lengths among `leaves`, one at a time."""
        leaves = np.arange(len(self)) if leaves is None else leaves
        order = np.argsort(self.position[leaves])
        rank, places = np.argsort(order), self.position[leaves[order]]
        forks = np.maximum.reduceat(np.append(self.forks, 0)[: places[-1] + 1], places)[:-1]
        depths = self.depth[leaves]
        for leaf, at in zip(leaves, rank, strict=True):
            before = np.maximum.accumulate(forks[:at][::-1])[::-1]
            ancestors = np.concatenate([before, [leaf], np.maximum.accumulate(forks[at:])])
            yield depths + self.depth[leaf] - 2 * self.depth[ancestors[rank]]


def robinson_foulds(first: Tree, second: Tree) -> float:
    """The share of the two unrooted trees' inner splits that only one of them has: 0 to 1."""
    if sorted(first.names) != sorted(second.names):
        raise ValueError("the two trees have different leaves")
    # A split is named by the XOR of its leaves' random 128-bit keys, so memory stays linear.
    random_bytes = np.random.default_rng(0).bytes
    keys = {name: int.from_bytes(random_bytes(16)) for name in first.names}

    def splits(tree: Tree) -> set[int]:
        below = [keys[name] for name in tree.names] + [0] * (len(tree.parent) - len(tree))
        for node, up in enumerate(tree.parent[:-1].tolist()):
            below[up] ^= below[node]
        inner = np.flatnonzero((tree.clade_size > 1) & (tree.clade_size < len(tree) - 1))
        return {min(below[node], below[node] ^ below[-1]) for node in inner}

    one, other = splits(first), splits(second)
    return len(one ^ other) / max(1, len(one) + len(other))
