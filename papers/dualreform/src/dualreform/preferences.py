"""Scores each candidate by what it retrieves, and turns the scores into preferences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveInt, model_validator

from dualreform.index import Index
from dualreform.metrics import RECALL_DEPTHS, measure
from icml26.settings import Settings


class PreferenceSettings(Settings):
    recall: NonNegativeFloat = 1
    mrr: NonNegativeFloat = 1
    ndcg: NonNegativeFloat = 1
    """ω₁, ω₂ and ω₃, before they are scaled to sum to 1."""
    pairs: PositiveInt = 1
    """At most so many a turn."""
    gap: NonNegativeFloat = 0.02
    """By which a winner's score must pass its loser's."""

    @model_validator(mode="after")
    def _has_a_weight(self) -> Self:
        if not self.recall + self.mrr + self.ndcg:
            raise ValueError("recall, mrr and ndcg cannot all be 0")
        return self


@dataclass(frozen=True)
class Preference:
    best: str
    pairs: Sequence[tuple[str, str]]
    """Each is a winner and a loser."""


class CandidateScorer:
    """Retrieves with every candidate once. Only the references change from round to round."""

    def __init__(self, candidates: Sequence[Sequence[str]], index: Index) -> None:
        self._index, self._counts = index, [len(texts) for texts in candidates]
        self._rows = index.rank([text for texts in candidates for text in texts]).rows

    def score(
        self, references: Sequence[Mapping[str, int]], settings: PreferenceSettings
    ) -> list[NDArray[np.float64]]:
        """s = ω₁·mean_k Recall@k + ω₂·MRR + ω₃·nDCG@3, for each candidate of each turn."""
        judged = [
            r for r, count in zip(references, self._counts, strict=True) for _ in range(count)
        ]
        found = measure(self._rows, judged, self._index)
        recall = np.mean([found[f"R@{depth}"] for depth in RECALL_DEPTHS], axis=0)
        weights = (settings.recall, settings.mrr, settings.ndcg)
        scores = np.average([recall, found["MRR"], found["nDCG@3"]], axis=0, weights=weights)
        return np.split(scores, np.cumsum(self._counts)[:-1])


def prefer(
    candidates: Sequence[str], scores: NDArray[np.float64], settings: PreferenceSettings
) -> Preference | None:
    """The best against the worst, the second against the second worst, and so on.

    Of equals the earlier candidate is the better. None if no candidate finds a reference.
    """
    order = np.argsort(-scores, kind="stable")
    if scores[order[0]] == 0:
        return None
    matched = zip(order[: settings.pairs], order[::-1], strict=False)
    pairs = [
        (candidates[high], candidates[low])
        for high, low in matched
        if scores[high] - scores[low] > settings.gap
    ]
    return Preference(candidates[order[0]], pairs)
