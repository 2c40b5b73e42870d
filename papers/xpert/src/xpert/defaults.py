"""What the command line needs to know before anything slow is imported."""

from enum import StrEnum

ENERGY = 0.9
NEURONS = 1024


class Score(StrEnum):
    balanced = "balanced"
    minimum = "minimum"


class Choice(StrEnum):
    common = "common"
    random = "random"
    least_common = "least-common"


class Fusion(StrEnum):
    concatenate = "concatenate"
    mean = "mean"


class Resizing(StrEnum):
    project = "project"
    select = "select"
