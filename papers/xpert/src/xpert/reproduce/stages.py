"""Which units run, and in what order."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from icml26.data import Dataset
from icml26.data.texts import ESCONV, MTRAG
from icml26.harness import NotRun, Runs, Unit
from icml26.hub import versions
from xpert.defaults import Choice
from xpert.reproduce import experiments
from xpert.reproduce.corpora import DOMAINS
from xpert.reproduce.experiments import Extracting, Preparing, Reading, Training
from xpert.reproduce.profiles import Config, Size, Suite

TEXT, PROFILE, MASKING, TEACHER, METHOD = "text", "profile", "masking", "teacher", "xpert"
DISTILLATION = "distillation"
MAIN_ARMS = (METHOD, "random", DISTILLATION)
TASK_DATA = (MTRAG, ESCONV)
EXTRACTIONS: dict[str, dict[str, Any]] = {
    METHOD: {},
    "random experts": {"choice": Choice.random},
    "least common": {"choice": Choice.least_common},
    "no decomposition": {"energy": 1.0},
}


def datasets_of(suite: Suite) -> list[Dataset]:
    return list(dict.fromkeys(DOMAINS[domain][0] for domain in suite.domains))


def _models(config: Config) -> dict[str, str]:
    return versions(filter(None, [config.source]))


def _reading(config: Config, runs: Runs, name: str, variant: str, amount: int) -> Unit:
    suite, masks = config.suites[name], variant == MASKING
    work = {PROFILE: experiments.profile, MASKING: experiments.mask, TEACHER: experiments.teach}
    job = Reading(
        source=config.source,
        domains=suite.domains,
        amount=amount,
        masked_experts=config.masked_experts * masks,
    )
    needs = [runs.get(name, need, 0) for need in ([TEXT, PROFILE] if masks else [TEXT])]
    return Unit(
        name, variant, 0, work[variant], job, datasets_of(suite), needs, None, _models(config)
    )


def preparing(config: Config, runs: Runs) -> Iterator[Unit]:
    for name, suite in config.suites.items():
        job = Preparing(
            domains=suite.domains, vocabulary=config.vocabulary, miniature=not config.source
        )
        yield Unit(name, TEXT, 0, experiments.prepare, job, datasets_of(suite))


def profiling(config: Config, runs: Runs) -> Iterator[Unit]:
    for name, suite in config.suites.items():
        yield _reading(config, runs, name, PROFILE, suite.tokens)


def extracting(config: Config, runs: Runs) -> Iterator[Unit]:
    """Beside the other work that needs the source. Each seed draws its own random experts."""
    for name, suite in config.suites.items():
        if DISTILLATION in suite.rivals:
            yield _reading(config, runs, name, TEACHER, suite.teacher_tokens)
        if suite.masked_windows:
            yield _reading(config, runs, name, MASKING, suite.masked_windows)
        needs = [runs.get(name, need, 0) for need in (TEXT, PROFILE)]
        for arm in (arm for arm in (METHOD, *suite.rivals) if arm in EXTRACTIONS):
            for seed in range(config.seeds if arm == "random experts" else 1):
                extraction = config.extraction.model_copy(update=EXTRACTIONS[arm] | {"seed": seed})
                job = Extracting(source=config.source, extraction=extraction)
                work = experiments.extract_knowledge
                yield Unit(name, arm, seed, work, job, needs=needs, models=_models(config))


def _arms(config: Config) -> Iterator[tuple[str, Suite, str, str]]:
    """(suite's name, suite, size, arm), the largest sizes first."""
    for name, suite in config.suites.items():
        for size, arm in itertools.product(reversed(suite.sizes), (METHOD, *suite.rivals)):
            yield name, suite, size, arm


def _parameters(config: Config, size: Size) -> int:
    layer = (4 + 3 * size.expansion) * size.width + 2
    return size.width * (config.vocabulary + size.layers * layer + 1)


def _training(
    config: Config, runs: Runs, at: tuple[str, Suite, str, str], rate: float, seed: int | None
) -> Unit:
    """With no seed, a trial of the rate on validation text."""
    name, suite, size, arm = at
    needs, course = [runs.get(name, TEXT, 0)], config.pretraining.course
    if arm in EXTRACTIONS:
        needs.append(runs.get(name, arm, (seed or 0) if arm == "random experts" else 0))
    elif arm == DISTILLATION:
        needs.append(runs.get(name, TEACHER, 0))
    changes: dict[str, Any] = {"course": course.model_copy(update={"rate": rate})}
    if seed is None:
        changes["points"] = 1
    tuned = seed is not None and arm in MAIN_ARMS and size == next(iter(suite.sizes))
    job = Training(
        size=suite.sizes[size],
        resizing=config.resizing,
        pretraining=config.pretraining.model_copy(update=changes),
        split="validation" if seed is None else "test",
        keep=tuned and bool(suite.tasks),
    )
    names = (
        (f"{name}, {size}, rates", f"{arm} {rate:g}") if seed is None else (f"{name}, {size}", arm)
    )
    return Unit(*names, seed or 0, experiments.train, job, (), needs, _parameters(config, job.size))


def tuning(config: Config, runs: Runs) -> Iterator[Unit]:
    for at, rate in itertools.product(_arms(config), config.rates if config.rates[1:] else ()):
        if at[-1] in MAIN_ARMS:
            yield _training(config, runs, at, rate, None)


def best_rate(config: Config, runs: Runs, name: str, size: str, arm: str) -> float:
    """The ablations take the method's rate. One at which training diverged is passed over."""
    losses, arm = {}, METHOD if arm in EXTRACTIONS else arm
    for rate in config.rates:
        with suppress(NotRun):
            losses[rate] = runs.mean(f"{name}, {size}, rates", f"{arm} {rate:g}", "loss")
    return min(losses, key=losses.__getitem__, default=config.rates[0])


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    for at, seed in itertools.product(_arms(config), range(config.seeds)):
        name, _, size, arm = at
        yield _training(config, runs, at, best_rate(config, runs, name, size, arm), seed)


def fine_tuning(config: Config, runs: Runs) -> Iterator[Unit]:
    for (name, suite, size, arm), seed in itertools.product(_arms(config), range(config.seeds)):
        if suite.tasks and arm in MAIN_ARMS and size == next(iter(suite.sizes)):
            needs, work = [runs.get(f"{name}, {size}", arm, seed)], experiments.fine_tune
            yield Unit(f"{name}, tasks", arm, seed, work, suite.tasks, TASK_DATA, needs)
