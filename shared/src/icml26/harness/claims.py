"""Claims, the evidence for them, and the rule that turns one into a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icml26.harness.results import ClaimResult, Criterion, Measured, Scores, Verdict
from icml26.harness.units import NotRun, Runs
from icml26.intervals import Interval, bootstrap_interval, t_interval

# Below these counts an interval finds effects in noise too often.
FEWEST = {"t": (3, "seeds"), "bootstrap": (10, "independent groups")}


@dataclass(frozen=True)
class Evidence:
    """Made by `over_seeds` or `over_items`."""

    interval: Literal["t", "bootstrap"]
    effect: Interval
    """Of method − baseline, or of the method alone when there is no baseline."""
    scores: Scores
    arms: Sequence[Interval]
    """The scores that are held against chance."""
    note: str
    ignores_seed: bool = False
    flaw: str = ""
    """Why it cannot settle the claim, such as arms that missed their common budget."""


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str
    paper: str
    """The published figure and its setting."""
    datasets: Sequence[str]
    test: Criterion
    unit: str
    measure: Callable[[Runs], Evidence]
    model_labelled: bool = False


def over_seeds(
    method: Mapping[int, float],
    baseline: Mapping[int, float] | None = None,
    *,
    chance: float | None = None,
    against_chance: Sequence[Mapping[int, float]] | None = None,
    note: str = "",
) -> Evidence:
    """A t-interval, paired by seed.

    Where the two arms are derived (gains, ratios), `against_chance` gives the scores behind them.
    """
    arms = [method] if baseline is None else [method, baseline]
    seeds = sorted(set.intersection(*map(set, arms)))
    if not seeds:
        raise NotRun("the two arms finished no seed in common")
    values = np.array([[arm[seed] for seed in seeds] for arm in arms], dtype=np.float64)
    unpaired = len(set().union(*arms)) - len(seeds)
    means = values.mean(axis=1)
    return Evidence(
        "t",
        t_interval(values[0] - values[1:].sum(axis=0)),
        Scores(method=means[0], baseline=None if baseline is None else means[1], chance=chance),
        [t_interval(np.array(list(arm.values()))) for arm in against_chance or arms],
        _join(note, f"{unpaired} seed(s) left out for want of a pair." if unpaired else ""),
        ignores_seed=not np.ptp(values, axis=1).any(),
    )


def over_items(
    method: ArrayLike,
    baseline: ArrayLike | None = None,
    *,
    groups: ArrayLike,
    training_runs: int,
    statistic: Callable[[NDArray[Any]], Any] = np.mean,
    chance: float | None = None,
    note: str = "",
) -> Evidence:
    """A paired bootstrap over whole `groups` (speakers, documents) of test items.

    The arms hold one row an item. `statistic` reduces rows to a score, so that rows of
    (errors, words) can give a corpus error rate. `training_runs` is 0 if nothing was trained.
    """
    arms = [np.asarray(arm) for arm in (method, baseline) if arm is not None]
    labels = np.asarray(groups)
    if any(len(arm) != len(labels) for arm in arms):
        raise ValueError("each arm needs one row for each entry of `groups`")

    def interval(first: NDArray[Any], *others: NDArray[Any]) -> Interval:
        def difference(rows: NDArray[np.intp]) -> float:
            return float(statistic(first[rows]) - sum(statistic(other[rows]) for other in others))

        return bootstrap_interval(difference, labels)

    scores = [float(statistic(arm)) for arm in arms]
    return Evidence(
        "bootstrap",
        interval(*arms),
        Scores(method=scores[0], baseline=None if baseline is None else scores[1], chance=chance),
        [] if chance is None else [interval(arm) for arm in arms],
        _join(note, "Rests on one training run." if training_runs == 1 else ""),
    )


def decide(test: Criterion, evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict, and the reason if something other than the interval settled it."""
    if evidence.interval != test.interval:
        raise ValueError(f"the claim declares a {test.interval} interval, not {evidence.interval}")
    if (test.kind == "threshold") != (evidence.scores.baseline is None):
        raise ValueError("threshold claims, and only those, have no baseline")
    fewest, what = FEWEST[test.interval]
    if evidence.effect.n < fewest:
        return "inconclusive", f"A verdict needs at least {fewest} {what}."
    if evidence.flaw:
        return "inconclusive", evidence.flaw
    if evidence.ignores_seed:
        return "inconclusive", "Every seed gave the same scores, so seeds measure no uncertainty."

    def side(interval: Interval, bound: float) -> int:
        """+1 if the interval lies wholly on the better side of `bound`, −1 on the worse, else 0."""
        return test.sign * ((interval.low > bound) - (interval.high < bound))

    chance = evidence.scores.chance
    if chance is not None and all(side(arm, chance) < 1 for arm in evidence.arms):
        return "inconclusive", "Neither arm beats chance."
    verdicts: dict[int, Verdict] = {1: "supported", -1: "not supported", 0: "inconclusive"}
    return verdicts[side(evidence.effect, test.bound)], ""


def judge(claim: Claim, runs: Runs, give_verdict: bool = True) -> ClaimResult:
    declared: dict[str, Any] = {
        "id": claim.id,
        "statement": claim.statement,
        "paper": claim.paper,
        "datasets": list(claim.datasets),
        "test": claim.test,
    }
    try:
        evidence = claim.measure(runs)
    except NotRun as missing:
        return ClaimResult(**declared, verdict="not run", note=str(missing))
    verdict, reason = decide(claim.test, evidence)
    if not give_verdict:
        verdict, reason = "not run", "The smoke profile gives no verdicts."
    caveat = "A demonstration only: the data is model-labelled." if claim.model_labelled else ""
    return ClaimResult(
        **declared,
        measured=Measured(**evidence.effect._asdict(), unit=claim.unit),
        scores=evidence.scores,
        verdict=verdict,
        note=_join(caveat, reason, evidence.note),
    )


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
