"""Which units run, and in what order."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from icml26.data import Dataset
from icml26.harness import NotRun, Runs, Unit
from icml26.hub import versions
from robusttom.datasets import REAL, STORIES
from robusttom.defaults import Method
from robusttom.reproduce import experiments
from robusttom.reproduce.experiments import MODEL_FOLDER, Auditing, Starting, Testing, Tuning
from robusttom.reproduce.profiles import Config, Suite

AUDIT, START, START_DIRECT = "audit", "start, thinking", "start, answering"
METHOD = Method.thinking_rft


def datasets_of(config: Config, names: Iterable[str]) -> list[Dataset]:
    return list(dict.fromkeys(REAL.get(name) or STORIES[config.stories] for name in names))


def methods_of(name: str) -> tuple[Method, ...]:
    """The slowest first."""
    rivals = (Method.sft,) if name == "prone" else (Method.trace_sft, Method.rft, Method.sft)
    return METHOD, *rivals


def _suites(config: Config) -> Iterator[tuple[tuple[str, Suite], int]]:
    return itertools.product(config.suites.items(), range(config.seeds))


def starting(config: Config, runs: Runs) -> Iterator[Unit]:
    for (name, suite), seed in _suites(config):
        models = versions([suite.start] if isinstance(suite.start, str) else [])
        start = Starting(start=suite.start, frames=name == "frames")
        yield Unit(f"{name} tuning", "start", seed, experiments.make_start, start, models=models)
    for name in config.audited:
        proposer = config.proposer if name in REAL else None
        job = Auditing(
            data=name, proposer=proposer, shown=config.shown, max_tokens=config.proposal_tokens
        )
        data, models = datasets_of(config, [name]), versions(filter(None, [proposer]))
        yield Unit(AUDIT, name, 0, experiments.audit_set, job, data, models=models)


def tuning(config: Config, runs: Runs) -> Iterator[Unit]:
    """SFT takes a step for each sample that GRPO draws, so all learn from as many replies."""
    for (name, suite), seed in _suites(config):
        needs, recipe = [runs.get(f"{name} tuning", "start", seed)], suite.recipe
        for method, rate in itertools.product(methods_of(name), suite.rates):
            steps = recipe.course.steps * (1 if method.reinforces else recipe.rollouts.samples)
            course = recipe.course.model_copy(update={"steps": steps, "rate": rate})
            job = Tuning(
                variant=name, method=method, recipe=recipe.model_copy(update={"course": course})
            )
            data = [STORIES[config.stories]]
            yield Unit(
                f"{name} tuning", f"{method} {rate:g}", seed, experiments.tune, job, data, needs
            )


def best_variant(runs: Runs, name: str, suite: Suite, method: Method) -> str:
    """If one of the rates did not finish, that one: so that the test is not run either."""
    variants = [f"{method} {rate:g}" for rate in suite.rates]
    try:
        return runs.best(f"{name} tuning", variants, "validation")
    except NotRun:
        return next(v for v in variants if runs.get(f"{name} tuning", v, 0).status != "ok")


def testing(config: Config, runs: Runs) -> Iterator[Unit]:
    for (name, suite), seed in _suites(config):
        arms = {START: ("start", True), START_DIRECT: ("start", False)}
        arms |= {m.value: (best_variant(runs, name, suite, m), m.thinks) for m in methods_of(name)}
        for arm, (variant, thinking) in arms.items():
            cues = name == "clean" and arm in (METHOD, Method.sft, Method.trace_sft)
            job = Testing(tests=suite.tests, thinking=thinking, cues=cues)
            needs, data = (
                [runs.get(f"{name} tuning", variant, seed)],
                datasets_of(config, suite.tests),
            )
            yield Unit(name, arm, seed, experiments.put_to_test, job, data, needs)


def best_models(runs: Runs) -> dict[str, Path]:
    names = {"clean": "text", "frames": "frames"}
    return {
        names[run.unit.experiment]: run.unit.needs[0].folder / MODEL_FOLDER
        for run in runs
        if run.unit.experiment in names
        and (run.unit.variant, run.unit.seed, run.status) == (METHOD, 0, "ok")
    }
