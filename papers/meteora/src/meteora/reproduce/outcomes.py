"""A suite's saved runs as arrays, with a row for each test question and seed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Runs
from meteora.evaluation.baselines import SIZE, Curves, Scores
from meteora.reproduce.splits import part_of


@dataclass(frozen=True)
class Outcomes:
    runs: Runs
    suite: str

    def seeds(self, variant: str) -> int:
        return len(self.runs.finished(self.suite, variant))

    def rows(self, variant: str, *keys: str) -> NDArray[Any]:
        """One of the variant's details, seed after seed."""
        found = [run.details for run in self.runs.finished(self.suite, variant)]
        for key in keys:
            found = [details[key] for details in found]
        return np.concatenate([np.asarray(rows) for rows in found])

    def labels(self, key: str) -> NDArray[Any]:
        """`questions`, `documents` or `seen`, for each row of the selection's scores."""
        return np.tile(self.rows("index", key), self.seeds("selection"))

    @cached_property
    def parts(self) -> NDArray[np.str_]:
        return np.array([part_of(document) for document in self.labels("documents")])

    def scores(self, arm: str) -> Scores:
        return self.rows("selection", "scores", arm)

    def curves(self, baseline: str) -> Curves:
        (run,) = self.runs.finished(self.suite, "baselines")
        return Curves.of(run.details["rankings"] * self.seeds("selection"), baseline)

    def at_equal_size(
        self, baseline: str, arm: str, rows: NDArray[np.bool_] | bool = True
    ) -> Scores:
        """The baseline's scores with the arm's mean size, on each part of the chosen rows."""
        own, curves = self.scores(arm), self.curves(baseline).scores
        matched = np.full_like(own, np.nan)
        for part in set(self.parts[np.broadcast_to(rows, len(own))]):
            chosen = (self.parts == part) & rows
            matched[chosen] = Curves(curves[chosen]).matching(SIZE, own[chosen, SIZE].mean())
        return matched
