"""The claims, each with its test and margin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autagent.reproduce.measures import PROMPTED, SINGLE, accuracy, calls, resolved
from autagent.reproduce.profiles import Config
from autagent.reproduce.stages import COSTLY, DEAF, POLICY, REWORDED, SOURCES, TEST, TRANSFER
from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_items, over_seeds

HIGHER = Criterion(kind="superior", interval="bootstrap")
FEWER = Criterion(kind="superior", interval="bootstrap", better="lower")
OURS, UNREAD = "our own test", "claimed; no figure found"
GAINS = {
    ("mmau", TEST): "+4.20",
    ("mmar", TEST): "+6.20",
    ("mmau", TRANSFER): "+9.80",
    ("mmar", TRANSFER): "+8.00",
}
UNAIDED = ("metre", "age", "instrument", "source")
"""Kinds of question that no tool answers, or that the front end has answered already."""
NO_AUDIO = "needs the benchmark's audio and an audio-language model: --profile paper"


@dataclass(frozen=True)
class Comparison:
    statement: str
    paper: str
    baseline: str
    test: Criterion = HIGHER
    method: str = POLICY
    trials: tuple[str, str] = (TEST, TEST)
    measure: Callable[[Runs, str, str, str], Any] = accuracy


def _within(points: float) -> Criterion:
    return Criterion(kind="non-inferior", margin=points, interval="bootstrap")


COMPARISONS = {
    "none": Comparison("The policy beats calling no tool.", "+4.20 on MMAU, +6.20 on MMAR", "none"),
    "all": Comparison("It beats calling every tool.", UNREAD, "all"),
    "random": Comparison("It beats calling tools at random.", OURS, "random"),
    "single": Comparison("It beats always calling the best single tool.", OURS, SINGLE),
    "prompted": Comparison("It beats tools chosen by a prompted model.", UNREAD, PROMPTED),
    "oracle": Comparison(
        "It comes within 12 points of the oracle.", "54.2 against 66.1", "oracle", _within(12)
    ),
    "calls/random": Comparison(
        "It calls fewer tools than random choice.", OURS, "random", FEWER, measure=calls
    ),
    "calls/prompted": Comparison(
        "It calls fewer tools than a prompted model.", OURS, PROMPTED, FEWER, measure=calls
    ),
    "reward/correctness": Comparison(
        "The Differential Reward beats plain correctness by more than a point.",
        UNREAD,
        "correctness",
        Criterion(kind="superior", margin=1),
    ),
    "reward/uncentred": Comparison(
        "Left uncentred, it beats plain correctness by more than a point.",
        OURS,
        "correctness",
        Criterion(kind="superior", margin=1),
        "uncentred",
    ),
    "cost/calls": Comparison(
        "A cost for each call makes the policy call fewer tools.",
        OURS,
        POLICY,
        Criterion(kind="superior", better="lower"),
        COSTLY,
        measure=calls,
    ),
    "cost/accuracy": Comparison(
        "That cost loses less than three points.",
        OURS,
        POLICY,
        Criterion(kind="non-inferior", margin=3),
        COSTLY,
    ),
    "audio": Comparison(
        "Hearing the clip beats seeing the question alone.", OURS, DEAF, Criterion(kind="superior")
    ),
    "transfer/none": Comparison(
        "With a second reasoner, the frozen policy beats calling no tool.",
        "+9.80 on MMAU, +8.00 on MMAR",
        "none",
        trials=(TRANSFER, TRANSFER),
    ),
    "transfer/all": Comparison(
        "With a second reasoner, it beats calling every tool.",
        OURS,
        "all",
        trials=(TRANSFER, TRANSFER),
    ),
    "reworded/none": Comparison(
        "On unseen wordings, it beats calling no tool.", OURS, "none", trials=(REWORDED, REWORDED)
    ),
    "reworded/seen": Comparison(
        "Unseen wordings lose less than five points.",
        OURS,
        POLICY,
        _within(5),
        trials=(REWORDED, TEST),
    ),
}


def _measure(name: str, each: Comparison, runs: Runs) -> Evidence:
    arms = zip(each.trials, (each.method, each.baseline), strict=True)
    method, baseline = (each.measure(runs, name, trial, arm) for trial, arm in arms)
    details = runs.finished(name, each.trials[0])[0].details
    chance = details["chance"] if each.measure is accuracy else None
    if each.test.interval == "t":
        by_seed = (dict(enumerate(arm.mean(axis=1))) for arm in (method, baseline))
        return over_seeds(*by_seed, chance=chance)
    rival = resolved(runs, name, each.baseline)
    return over_items(
        method.mean(axis=0),
        baseline.mean(axis=0),
        groups=details["clips"],
        training_runs=len(method),
        chance=chance,
        note=f"Chosen on validation: {rival}." * (rival != each.baseline),
    )


def _restraint(name: str, arm: str, runs: Runs) -> Evidence:
    futile = np.isin(runs.finished(name, TEST)[0].details["kinds"], UNAIDED)
    made = calls(runs, name, TEST, arm)
    if futile.all() or not futile.any():
        raise NotRun("the test questions are not of both sorts")
    return over_seeds(*(dict(enumerate(made[:, own].mean(axis=1))) for own in (futile, ~futile)))


def _no_audio(runs: Runs) -> Evidence:
    raise NotRun(NO_AUDIO)


def _set_claims(config: Config) -> Iterator[Claim]:
    for name in config.sets:
        data = [dataset.name for dataset in SOURCES[name]]
        for key, each in COMPARISONS.items():
            unit = "points" if each.measure is accuracy else "calls"
            measure = partial(_measure, name, each)
            yield Claim(f"{name}/{key}", each.statement, each.paper, data, each.test, unit, measure)
        for arm, who in ((POLICY, "The policy"), (COSTLY, "With a cost, the policy")):
            statement = f"{who} calls fewer tools where none can help than where one can."
            test, measure = (
                Criterion(kind="superior", better="lower"),
                partial(_restraint, name, arm),
            )
            yield Claim(f"{name}/restraint/{arm}", statement, OURS, data, test, "calls", measure)


def _benchmark_claims(config: Config) -> Iterator[Claim]:
    for name in config.benchmarks or ("mmau", "mmar"):
        for trial, reasoner in ((TEST, "its own"), (TRANSFER, "a second")):
            statement = f"On {name.upper()}, with {reasoner} reasoner, the policy beats no tool."
            each = Comparison(
                statement, GAINS.get((name, trial), OURS), "none", trials=(trial, trial)
            )
            yield Claim(
                f"benchmark/{name}/{trial}",
                statement,
                each.paper,
                [dataset.name for dataset in SOURCES[name] if config.benchmarks],
                HIGHER,
                "points",
                partial(_measure, f"{name} benchmark", each) if config.benchmarks else _no_audio,
            )


def claims(config: Config) -> Iterator[Claim]:
    yield from _set_claims(config)
    yield from _benchmark_claims(config)
