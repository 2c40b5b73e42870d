"""One suite's per-turn results, averaged over its seeds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dualreform.baselines import HISTORIES
from dualreform.reproduce.experiments import GUESSES
from dualreform.reproduce.stages import BASELINES, FIRST, PREPARED, UNTRAINED
from icml26.harness import Runs

UNTAUGHT = ("raw query", "history", "prompted", "HyDE", "before training")
CHOSEN_ON_VALIDATION = {"history": HISTORIES, "HyDE": GUESSES}


@dataclass(frozen=True)
class Outcomes:
    runs: Runs
    suite: str

    def _details(self, variant: str) -> list[Any]:
        return [run.details for run in self.runs.finished(self.suite, variant)]

    def variant(self, system: str) -> str:
        """A baseline that comes in several forms takes the best on validation data."""
        forms: Iterable[str] = CHOSEN_ON_VALIDATION.get(system, ())
        means = {f: self.runs.mean(self.suite, BASELINES, f"validation MRR, {f}") for f in forms}
        return max(means, key=means.__getitem__, default=system)

    def tested(self, system: str) -> list[Any]:
        if system in UNTAUGHT:
            return [details[self.variant(system)] for details in self._details(BASELINES)]
        return self._details(system)

    def mrr(self, system: str) -> NDArray[np.float64]:
        return np.mean([details["MRR"] for details in self.tested(system)], axis=0)

    def accuracy_by_round(self) -> NDArray[np.float64]:
        """Of the pseudo references, with shape (rounds, training turns)."""
        return np.concatenate([self._accuracy(FIRST), self._accuracy("dualreform")])

    def untrained_accuracy(self) -> NDArray[np.float64]:
        return self._accuracy(UNTRAINED)[0]

    def _accuracy(self, variant: str) -> NDArray[np.float64]:
        return np.mean([details["accuracy"] for details in self._details(variant)], axis=0)

    def groups(self, split: str) -> list[str]:
        return self._details(PREPARED)[0][split]

    @property
    def seeds(self) -> int:
        return len(self._details("dualreform"))
