"""MalTree: family trees of malware samples, checked against the dates they were first seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

_MODULES = (
    "samples",
    "tree",
    "newick",
    "readers",
    "building",
    "temporal",
    "rates",
    "lineage",
    "placement",
)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `maltree --help` does not wait for numba."""
    if name in __all__:
        for module_name in _MODULES:
            if hasattr(module := import_module(f"maltree.{module_name}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'maltree' has no attribute {name!r}")
