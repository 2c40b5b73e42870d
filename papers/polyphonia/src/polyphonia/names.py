"""Choices that the command line needs before any framework is loaded."""

from enum import StrEnum

AUDIOLDM2, CLAP = "cvssp/audioldm2", "laion/clap-htsat-unfused"
DEFAULT_MODEL = "backbone"


class Method(StrEnum):
    polyphonia = "polyphonia"
    sdedit = "sdedit"
    ddim = "ddim"
    ddpm = "ddpm"
    remix = "remix"


class Preset(StrEnum):
    quick = "quick"
    laptop = "laptop"
    large = "large"


class PriorSource(StrEnum):
    auto = "auto"
    demucs = "demucs"
    builtin = "builtin"
    stems = "stems"
