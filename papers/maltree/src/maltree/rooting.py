"""Moves a tree's root. Path lengths between leaves never change."""

import numpy as np

from maltree.tree import Tree


def root_on_branch(tree: Tree, node: int, height: float) -> Tree:
    """Root the tree `height` above `node`, on the branch to its parent."""
    parent, length = [*tree.parent.tolist(), -1], [*tree.length.tolist(), 0.0]
    root = len(parent) - 1
    below, current, carried = root, parent[node], length[node] - height
    parent[node], length[node] = root, height
    while current != -1:
        above, next_length = parent[current], length[current]
        parent[current], length[current] = below, carried
        below, current, carried = current, above, next_length
    return Tree.from_parents(tree.names, parent, length)


def root_at_leaf(tree: Tree, leaf: int) -> Tree:
    """Make `leaf` the outgroup: the root halves its branch in the unrooted tree."""
    if len(tree) == 1:
        return tree
    tree = root_on_branch(tree, leaf, 0.0)
    length, halves = tree.length.copy(), tree.children[tree.root]
    length[halves] = length[halves].sum() / 2
    return Tree(tree.names, tree.parent, length)


def root_at_midpoint(tree: Tree) -> Tree:
    """Root the tree halfway along its longest leaf-to-leaf path."""
    if len(tree) == 1:
        return tree
    # The deepest leaf ends a longest path, and the midpoint lies between it and the root.
    node = int(np.argmax(tree.depth[: len(tree)]))
    left = root_on_branch(tree, node, 0.0).depth[: len(tree)].max() / 2
    while left > tree.length[node] and tree.parent[node] != tree.root:
        left -= tree.length[node]
        node = int(tree.parent[node])
    return root_on_branch(tree, node, min(left, tree.length[node]))
