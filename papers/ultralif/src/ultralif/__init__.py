"""UltraLIF: spiking neurons that are differentiable because they are built from a soft maximum."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ultralif.baselines import LIF, PLIF, AdaLIF, DSpike, DSpikePlus, FullPLIF, SigmaLIF
    from ultralif.classifier import Classifier
    from ultralif.layer import SpikingLayer, State, TimeDistributed, hard_spikes
    from ultralif.neurons import UltraDLIF, UltraDPLIF, UltraLIF, UltraPLIF

__all__ = [
    "LIF",
    "PLIF",
    "AdaLIF",
    "Classifier",
    "DSpike",
    "DSpikePlus",
    "FullPLIF",
    "SigmaLIF",
    "SpikingLayer",
    "State",
    "TimeDistributed",
    "UltraDLIF",
    "UltraDPLIF",
    "UltraLIF",
    "UltraPLIF",
    "hard_spikes",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ultralif --help` does not wait for torch."""
    if name in __all__:
        for module_name in ("layer", "neurons", "baselines", "classifier"):
            if hasattr(module := import_module(f"ultralif.{module_name}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'ultralif' has no attribute {name!r}")
