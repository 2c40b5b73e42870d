"""MalTree: family trees of malware samples, checked against the dates they were first seen."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from maltree.building import build
    from maltree.lineage import family_graph
    from maltree.newick import read_newick, write_newick
    from maltree.placement import place
    from maltree.rates import family_rates
    from maltree.readers import read_samples
    from maltree.samples import Samples
    from maltree.temporal import validate
    from maltree.tree import Tree, robinson_foulds

__all__ = [
    "Samples",
    "Tree",
    "build",
    "family_graph",
    "family_rates",
    "place",
    "read_newick",
    "read_samples",
    "robinson_foulds",
    "validate",
    "write_newick",
]

__getattr__ = lazily(
    __name__,
    {
        "building": ["build"],
        "lineage": ["family_graph"],
        "newick": ["read_newick", "write_newick"],
        "placement": ["place"],
        "rates": ["family_rates"],
        "readers": ["read_samples"],
        "samples": ["Samples"],
        "temporal": ["validate"],
        "tree": ["Tree", "robinson_foulds"],
    },
)
