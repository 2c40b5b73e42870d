"""UltraLIF: spiking neurons that are differentiable because they are built from a soft maximum."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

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

__getattr__ = lazily(
    __name__,
    {
        "baselines": ["LIF", "PLIF", "AdaLIF", "DSpike", "DSpikePlus", "FullPLIF", "SigmaLIF"],
        "classifier": ["Classifier"],
        "layer": ["SpikingLayer", "State", "TimeDistributed", "hard_spikes"],
        "neurons": ["UltraDLIF", "UltraDPLIF", "UltraLIF", "UltraPLIF"],
    },
)
