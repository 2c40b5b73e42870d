"""One suite's per-question results, averaged over its seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.harness import NotRun, Runs
from kbqar1.reproduce.stages import GRAPHS, LONGER_SFT, METHOD, SFT

SFT_ALONE = "SFT alone"
ARMS = (SFT_ALONE, "RL alone", "single turn", "no gate", "plain rejection", "no format reward")


@dataclass(frozen=True)
class Outcomes:
    runs: Runs
    suite: str

    def variant(self, arm: str) -> str:
        """SFT alone takes the better of its two lengths on validation data."""
        if arm == SFT_ALONE:
            return self.runs.best(self.suite, (SFT, LONGER_SFT), "validation F1")
        return arm

    def details(self, arm: str) -> list[Any]:
        return [run.details for run in self.runs.finished(self.suite, self.variant(arm))]

    def scores(self, arm: str, measure: str = "F1") -> NDArray[np.float64]:
        return np.mean([details[measure] for details in self.details(arm)], axis=0)

    def labels(self, split: str = "test") -> NDArray[np.str_]:
        """Each question's part, topic entity and kind, of shape (questions, 3)."""
        return np.array([row[1:] for row in self.details(GRAPHS)[0]["labels"] if row[0] == split])

    def rows(self, subset: str = "") -> NDArray[np.bool_]:
        """The test questions of one part or of one kind; all of them for ''."""
        chosen = (self.labels()[:, ::2] == subset).any(axis=1) | (not subset)
        if not chosen.any():
            raise NotRun(f"no test question is of {subset}")
        return chosen

    def subsets(self) -> list[str]:
        parts, _, kinds = (list(dict.fromkeys(column)) for column in self.labels().T.tolist())
        return [*(parts if parts[1:] else ()), *sorted(filter(None, kinds))]

    @property
    def seeds(self) -> int:
        return len(self.details(METHOD))
