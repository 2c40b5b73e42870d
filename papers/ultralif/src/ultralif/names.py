"""The neurons' names, apart from the neurons so that the command line starts without torch."""

from enum import StrEnum


class Neuron(StrEnum):
    ULTRALIF = "ultralif"
    ULTRAPLIF = "ultraplif"
    ULTRADLIF = "ultradlif"
    ULTRADPLIF = "ultradplif"
    LIF = "lif"
    PLIF = "plif"
    ADALIF = "adalif"
    FULLPLIF = "fullplif"
    DSPIKE = "dspike"
    DSPIKE_PLUS = "dspike+"
    SIGMALIF = "sigmalif"

    @property
    def is_ultra(self) -> bool:
        return self.startswith("ultra")

    @property
    def has_slope(self) -> bool:
        return self in (Neuron.LIF, Neuron.PLIF, Neuron.ADALIF, Neuron.FULLPLIF)

    @property
    def has_eps(self) -> bool:
        return self.is_ultra or self is Neuron.SIGMALIF
