"""Reads the test units' details."""

import numpy as np
from numpy.typing import NDArray

from autagent.reproduce.stages import SELECTORS, TOOLS, VALIDATION
from icml26.harness import Runs

SINGLE, PROMPTED = "best single tool", "prompted"


def resolved(runs: Runs, name: str, arm: str) -> str:
    """The best single tool and the better selector are chosen on the validation questions."""
    if not (rivals := {SINGLE: TOOLS, PROMPTED: SELECTORS}.get(arm)):
        return arm
    return max(rivals, key=runs.finished(name, VALIDATION)[0].metrics.__getitem__)


def tools_of(runs: Runs, name: str, trial: str, arm: str) -> list[list[list[str]]]:
    return runs.finished(name, trial)[0].details["arms"][resolved(runs, name, arm)]["tools"]


def calls(runs: Runs, name: str, trial: str, arm: str) -> NDArray[np.float64]:
    """(seeds, questions)"""
    return np.array([[*map(len, row)] for row in tools_of(runs, name, trial, arm)], np.float64)


def accuracy(runs: Runs, name: str, trial: str, arm: str) -> NDArray[np.float64]:
    """100 or 0, (seeds, questions)."""
    arms = runs.finished(name, trial)[0].details["arms"]
    return 100 * np.array(arms[resolved(runs, name, arm)]["correct"], np.float64)
