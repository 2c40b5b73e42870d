"""Does the tree agree with the order in which samples were first seen?"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from icml26.errors import UserError
from maltree.samples import Dates, Samples
from maltree.tree import Floats, Indices, Tree

LENGTH_TOLERANCE = 1e-10
MOST_PAIRS = 5_000_000


@dataclass(frozen=True)
class Siblings:
    """Pairs of dated leaves that share a parent. `leaves` is (pairs, 2)."""

    leaves: Indices
    longer: NDArray[Any]
    """+1 where the second leaf has the longer branch, −1 where the first has, 0 on a tie."""

    @classmethod
    def of(cls, tree: Tree, dated: NDArray[np.bool_]) -> "Siblings":
        groups: dict[int, list[int]] = {}
        for leaf in np.flatnonzero(dated).tolist():
            groups.setdefault(int(tree.parent[leaf]), []).append(leaf)
        if sum(len(group) * (len(group) - 1) // 2 for group in groups.values()) > MOST_PAIRS:
            raise UserError(f"the tree has over {MOST_PAIRS:,} sibling pairs; resolve it first")
        pairs = [pair for group in groups.values() for pair in itertools.combinations(group, 2)]
        leaves = np.array(pairs, np.intp).reshape(-1, 2)
        gap = tree.length[leaves[:, 1]] - tree.length[leaves[:, 0]]
        return cls(leaves, np.sign(gap) * (abs(gap) > LENGTH_TOLERANCE))

    def agreement(self, times: NDArray[Any]) -> NDArray[Any]:
        """+1 where the shorter branch was seen first, −1 where it was seen later, 0 on a tie."""
        return self.longer * np.sign(times[self.leaves[:, 1]] - times[self.leaves[:, 0]])


@dataclass(frozen=True)
class Consistency:
    """Scores from 0 to 1, for dates compared by year or by day. None where no pair counts."""

    with_ties: float
    """The paper's score: a tie in date or in length counts as correct."""
    reversed_with_ties: float
    """The same with time running backwards. Only the gap between the two is evidence of order."""
    ties: float
    untied_pairs: int
    untied: float | None
    untied_interval: tuple[float, float] | None
    shuffled_with_ties: float
    """The mean score after permuting the dates among the leaves."""
    shuffled_untied: float | None
    untied_p: float | None
    """The share of permutations whose untied score is at least as high."""


@dataclass(frozen=True)
class Regression:
    """Root-to-tip distance on date: `slope` is distance a year."""

    slope: float
    correlation: float


@dataclass(frozen=True)
class Validation:
    leaves: int
    dated: int
    pairs: int
    by_year: Consistency | None
    by_day: Consistency | None
    root_to_tip: Regression | None
    root_to_tip_within_families: Regression | None


def calendar_years(dates: Dates) -> Indices:
    return dates.astype("datetime64[Y]").astype(np.intp)


def validate(tree: Tree, samples: Samples, permutations: int = 1000, seed: int = 0) -> Validation:
    """Temporal consistency: the share of sibling leaves whose shorter branch was seen first."""
    samples = samples.of_leaves(tree)
    dated = samples.dated
    if dated.sum() < 2:
        raise UserError(f"{samples.source}: fewer than two of the tree's leaves have a first_seen")
    siblings = Siblings.of(tree, dated)
    by_year, by_day = (
        _consistency(siblings, times, dated, permutations, seed) if len(siblings.leaves) else None
        for times in (calendar_years(samples.first_seen), samples.first_seen.astype(np.intp))
    )
    depths, years = tree.depth[: len(tree)][dated], samples.years[dated]
    families = list(samples.take(np.flatnonzero(dated)).by_family(2).values())
    within = [
        np.concatenate([[], *(values[rows] - values[rows].mean() for rows in families)])
        for values in (years, depths)
    ]
    rounding = 1e-9 * depths.max()
    return Validation(
        len(tree),
        int(dated.sum()),
        len(siblings.leaves),
        by_year,
        by_day,
        _regression(years, depths, rounding),
        _regression(within[0], within[1], rounding),
    )


def _consistency(
    siblings: Siblings, times: Indices, dated: NDArray[np.bool_], permutations: int, seed: int
) -> Consistency:
    def tally(times: Indices) -> tuple[int, int]:
        agreement = siblings.agreement(times)
        return int((agreement > 0).sum()), int((agreement < 0).sum())

    pairs, (right, wrong) = len(siblings.leaves), tally(times)
    random, shuffled, tallies = np.random.default_rng(seed), times.copy(), []
    for _ in range(permutations):
        shuffled[dated] = random.permutation(times[dated])
        tallies.append(tally(shuffled))
    chance = np.array([hits / (hits + misses) for hits, misses in tallies if hits + misses])
    untied, interval, p = None, None, None
    if right + wrong:
        untied = right / (right + wrong)
        low, high = binomtest(right, right + wrong).proportion_ci(method="wilson")
        interval = float(low), float(high)
        p = float((1 + (chance >= untied).sum()) / (1 + len(chance)))
    return Consistency(
        with_ties=1 - wrong / pairs,
        reversed_with_ties=1 - right / pairs,
        ties=1 - (right + wrong) / pairs,
        untied_pairs=right + wrong,
        untied=untied,
        untied_interval=interval,
        shuffled_with_ties=1 - float(np.mean([misses for _, misses in tallies])) / pairs,
        shuffled_untied=float(chance.mean()) if len(chance) else None,
        untied_p=p,
    )


def _regression(years: Floats, depths: Floats, rounding: float) -> Regression | None:
    """None if all dates are equal, or all depths, as they are in a UPGMA tree."""
    if len(years) < 2 or np.ptp(years) < 1e-9 or np.ptp(depths) <= rounding:
        return None
    (spread, joint), (_, depth_spread) = np.cov(years, depths)
    return Regression(float(joint / spread), float(joint / np.sqrt(spread * depth_spread)))
