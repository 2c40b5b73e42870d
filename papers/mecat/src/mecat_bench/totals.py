"""Group means and the weighted total, with intervals and paired tests that resample clips.

Per-clip scores are held fixed: the intervals cover which clips were drawn, not how a new corpus
would refit the weights and ranks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mecat_bench.scoring import Scorecard

Floats = NDArray[np.float64]

MEASURES = ("date", "similarity", "discriminability")
RESAMPLES = 2000
FLIPS = 9999
AT_ONCE = 100


def weighted_total(means: Floats, weights: Floats) -> Floats:
    """Σ w·mean / Σ w along the last axis, over the groups whose mean is not NaN."""
    return np.nansum(means * weights, axis=-1) / (np.isfinite(means) * weights).sum(axis=-1)


@dataclass(frozen=True)
class Ledger:
    """A scorecard by clip, in points. A clip's questions stay together when it is resampled."""

    sums: Floats
    """(clips, measures, groups)"""
    counts: Floats
    """(clips, groups)"""
    weights: Floats

    @classmethod
    def of(cls, card: Scorecard) -> "Ledger":
        names = sorted({entry.clip for group in card.groups for entry in group.entries})
        row_of = {name: row for row, name in enumerate(names)}
        sums = np.zeros((len(names), len(MEASURES), len(card.groups)))
        counts = np.zeros((len(names), len(card.groups)))
        for column, (group, scores) in enumerate(zip(card.groups, card.scores, strict=True)):
            rows = [row_of[entry.clip] for entry in group.entries]
            values = np.stack([getattr(scores, measure) for measure in MEASURES], axis=1)
            np.add.at(sums[:, :, column], rows, 100 * values)
            np.add.at(counts[:, column], rows, 1)
        return cls(sums, counts, np.array([group.subtask.weight for group in card.groups]))

    def means(self, times: Floats | None = None) -> Floats:
        """(draws, measures, groups + 1), the total last, with clip c drawn `times[:, c]` times."""
        times = np.ones((1, len(self.counts))) if times is None else times
        with np.errstate(invalid="ignore"):  # a draw can miss a small group
            means = np.tensordot(times, self.sums, 1) / (times @ self.counts)[:, None]
        return np.concatenate([means, weighted_total(means, self.weights)[..., None]], axis=-1)

    def resampled_means(self) -> Floats:
        """The draws are the same for every system on the same clips, so differences are paired."""
        clips, random = len(self.counts), np.random.default_rng(0)
        draws = (
            random.multinomial(clips, np.full(clips, 1 / clips), AT_ONCE).astype(np.float64)
            for _ in range(RESAMPLES // AT_ONCE)
        )
        return np.concatenate([self.means(times) for times in draws])

    def shares(self) -> Floats:
        """What each clip adds to the DATE total, (clips,)."""
        return self.sums[:, 0] / self.counts.sum(axis=0) @ self.weights / self.weights.sum()


def estimate(value: float, draws: Floats) -> dict[str, Any]:
    """A value with its 95% percentile interval."""
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return {"mean": float(value), "low": float(low), "high": float(high)}


def permutation_p(differences: Floats) -> float:
    """Two-sided: how often swapping two systems' scores within clips gives as large a gap."""
    random, observed, as_large = np.random.default_rng(0), abs(differences.sum()), 0
    for start in range(0, FLIPS, AT_ONCE):
        signs = 2.0 * random.integers(2, size=(min(AT_ONCE, FLIPS - start), len(differences))) - 1
        as_large += int((np.abs(signs @ differences) >= observed * (1 - 1e-9)).sum())
    return (as_large + 1) / (FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction for testing several pairs."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()
