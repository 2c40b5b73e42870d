"""The claims, each with its test and margin."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bespoke.benchmark import CRITERIA
from bespoke.datasets import EXAMPLE
from bespoke.defaults import Context
from bespoke.judging.agreement import pearson
from bespoke.reproduce.profiles import Config
from bespoke.reproduce.stages import AGREEMENT, CHOICES, NOISES, PUBLISHED, TWINS
from icml26.harness import Claim, Criterion, Evidence, NotRun, Run, Runs, over_items

HIGHER = Criterion(kind="superior", interval="bootstrap")
OVER_HALF = Criterion(kind="threshold", margin=50, interval="bootstrap")
CORRELATED = Criterion(kind="threshold", margin=0.5, interval="bootstrap")
EXPANDED = "above 0.38, from 0.082"
SELECTION_CLAIMS = {
    ("relevant", "random"): (
        "Choosing sessions by the query beats choosing at random",
        "our own control",
    ),
    ("relevant", "recent"): (
        "Choosing sessions by the query beats taking the last",
        "our own control",
    ),
    ("reasoning", "relevant"): ("Expanding the query by reasoning improves the choice", EXPANDED),
    ("pseudo-history", "relevant"): (
        "Expanding it with a pseudo-history improves the choice",
        EXPANDED,
    ),
}
ORDER = {
    (Context.selected_query_profile, Context.none): "62.48 against 55.93, for o3",
    (Context.history, Context.none): "context helps",
    (Context.selected_history, Context.history): "the best variant selects",
    (Context.profile, Context.history): "profiles beat raw history",
    (Context.query_profile, Context.profile): "query-aware profiles beat static ones",
    (Context.selected_query_profile, Context.query_profile): "the best variant selects",
    (Context.oracle, Context.selected_query_profile): "need alignment 83.47 against 59.07",
}
UNPUBLISHED = (
    "needs BESPOKE's own data and capable models: --profile paper, or --set published.data=bespoke"
)


def _compare(experiment: str, arms: tuple[str, str], chance: float | None, runs: Runs) -> Evidence:
    found = [runs.finished(experiment, arm)[0].details for arm in arms]
    scores = np.array([each["scores"] for each in found], np.float64)
    if not (scored := ~np.isnan(scores).any(axis=0)).any():
        raise NotRun("no query could be scored under both")
    note = f"{(~scored).sum()} queries could not be scored under both." * (not scored.all())
    groups = np.array(found[0]["groups"])[scored]
    return over_items(*scores[:, scored], groups=groups, training_runs=0, chance=chance, note=note)


def _failures(run: Run) -> str:
    failed = int(run.metrics["failed"])
    return f"{failed} of the experiment's cases could not be scored." if failed else ""


def _twins(key: str, runs: Runs) -> Evidence:
    """A tie counts as half."""
    (run,) = runs.finished(TWINS, TWINS)
    if not (pairs := run.details["scores"][key]):
        raise NotRun("the judge gave no verdict that could be read")
    wins = [50 + 50 * np.sign(ideal - twin) for ideal, twin in pairs.values()]
    return over_items(wins, groups=list(pairs), training_runs=0, note=_failures(run))


def _agreement(at: int, runs: Runs) -> Evidence:
    (run,) = runs.finished(AGREEMENT, AGREEMENT)
    pairs, groups = np.array(run.details["scores"])[:, at], run.details["groups"]
    return over_items(pairs, groups=groups, training_runs=0, statistic=pearson, note=_failures(run))


def _unpublished(runs: Runs) -> Evidence:
    raise NotRun(UNPUBLISHED)


def _stand_in_claims(config: Config) -> Iterator[Claim]:
    for name in config.selection_sets:
        for arms, (statement, paper) in SELECTION_CLAIMS.items():
            key, measure = (
                "/".join((name.removeprefix("bespoke-"), *arms)),
                partial(_compare, name, arms, None),
            )
            yield Claim(
                key, f"{statement}.", paper, [name], HIGHER, "nDCG@10", measure, name != "ikat"
            )
    orders: dict[tuple[str, str], str] = {
        (first, second): paper for (first, second), paper in ORDER.items()
    }
    clean, noisy = NOISES
    orders[clean, noisy] = "70% noise costs Sonar 16.78%"
    for arms, paper in orders.items():
        yield Claim(
            "/".join(("context", *arms)).replace(" ", "-"),
            "The option that suits the user is chosen more often with {} than with {}.".format(
                *arms
            ),
            paper,
            [config.choice_set],
            HIGHER,
            "points",
            partial(_compare, CHOICES, arms, 25),
            model_labelled=True,
        )
    for key, title in {**CRITERIA, "recall": "Recall"}.items():
        yield Claim(
            f"twins/{key}",
            f"In {title.lower()}, a response ranks above its degraded twin more often than not.",
            "our own test",
            [EXAMPLE.name],
            OVER_HALF,
            "%",
            partial(_twins, key),
            model_labelled=True,
        )


def _published_claims(config: Config) -> Iterator[Claim]:
    data = [config.published.data] if config.published.data != "none" else []
    modelled = data == [EXAMPLE.name]
    for at, (key, name) in enumerate(CRITERIA.items()):
        yield Claim(
            f"agreement/{key}",
            f"The judge's {name.lower()} correlates with the users' own scores above 0.5.",
            "no figure found",
            data,
            CORRELATED,
            "Pearson's r",
            partial(_agreement, at) if data else _unpublished,
            modelled,
        )
    for arms, paper in ORDER.items():
        yield Claim(
            "/".join(("published", *arms)),
            "On the benchmark, the average score is higher with {} than with {}.".format(*arms),
            paper,
            data,
            HIGHER,
            "points",
            partial(_compare, PUBLISHED, arms, None) if data else _unpublished,
            modelled,
        )


def claims(config: Config) -> Iterator[Claim]:
    yield from _stand_in_claims(config)
    yield from _published_claims(config)
