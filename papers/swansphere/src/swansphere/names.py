"""Choices that the command line needs before any framework is loaded."""

from enum import StrEnum

DEFAULT_MODEL = "generator"


class Format(StrEnum):
    ambix = "ambix"
    fuma = "fuma"
    n3d = "n3d"


class Preset(StrEnum):
    quick = "quick"
    laptop = "laptop"
    paper = "paper"
