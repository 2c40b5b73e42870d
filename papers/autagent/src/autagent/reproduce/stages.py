"""Which units run, and in what order."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from autagent.datasets import EXAMPLE, MMAR, MMAU, MUSIC
from autagent.defaults import Reward
from autagent.reproduce import experiments
from autagent.reproduce.experiments import FINDINGS, TABLE, Learning, Listening, Tabulating, Testing
from autagent.reproduce.profiles import OWN, Config
from icml26.data.common import COMMON_VOICE, ESC10
from icml26.harness import NotRun, Run, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from icml26.settings import Settings

SOURCES = {
    "example": [EXAMPLE],
    "music": [MUSIC],
    "recordings": [ESC10, COMMON_VOICE],
    "mmau": [MMAU],
    "mmar": [MMAR],
}
BENCHMARK_FILES = {
    "example": "test.jsonl",
    "mmau": "mmau-test-mini.json",
    "mmar": "MMAR-meta.jsonl",
}
POLICY, COSTLY, DEAF = "differential", "cost", "question only"
REWARDS = (POLICY, "correctness", "uncentred", COSTLY)
POLICIES = (*REWARDS, DEAF)
TOOLS = ("tempo", "pitch", "key", "chords", "transcript", "speakers", "events", "loudness")
VALIDATION, TEST, REWORDED, TRANSFER = "validation", "test", "reworded", "transfer"
SELECTORS = ("prompted by the reasoner", "prompted by the second")


def _versions(*models: str) -> dict[str, str]:
    return versions(each for each in models if each != OWN)


def _miniatures(config: Config, runs: Runs) -> list[Run]:
    return [runs.get(MINIATURE, MINIATURE, 0)] if config.has_miniature() else []


def shrinking(config: Config, runs: Runs) -> Iterator[Unit]:
    if config.has_miniature():
        yield Unit(MINIATURE, MINIATURE, 0, experiments.make_miniatures, Settings())


def listening(config: Config, runs: Runs) -> Iterator[Unit]:
    job = Listening(whisper=config.models.whisper, tagger=config.models.tagger)
    needs, models = _miniatures(config, runs), _versions(job.whisper, job.tagger)
    for name in config.sets:
        yield Unit(name, FINDINGS, 0, experiments.listen, job, SOURCES[name], needs, models=models)


def _heard(config: Config, runs: Runs, name: str) -> list[Run]:
    return [runs.get(name, FINDINGS, 0), *_miniatures(config, runs)]


def tabulating(config: Config, runs: Runs) -> Iterator[Unit]:
    job = Tabulating(models=config.models, most=config.most)
    models = _versions(config.models.reasoner, config.models.encoder)
    for name in config.sets:
        needs = _heard(config, runs, name)
        yield Unit(name, TABLE, 0, experiments.tabulate, job, (), needs, models=models)


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    for name in config.sets:
        needs = [*_heard(config, runs, name), runs.get(name, TABLE, 0)]
        changes: dict[str, dict[str, Any]] = {COSTLY: {"cost": config.cost}, DEAF: {}}
        for arm in POLICIES:
            change = changes[arm] if arm in changes else {"reward": Reward(arm)}
            changed = config.training.model_copy(update=change)
            job = Learning(
                models=config.models, most=config.most, training=changed, deaf=arm == DEAF
            )
            for seed in range(config.seeds):
                yield Unit(name, arm, seed, experiments.learn, job, (), needs)


def testing(config: Config, runs: Runs) -> Iterator[Unit]:
    first, second = config.models.reasoner, config.second
    selectors = dict(zip(SELECTORS, (first, second), strict=True))

    def unit(name: str, trial: str, rewards: tuple[str, ...], on: str = "", **job: Any) -> Unit:
        policies = [runs.get(name, each, seed) for each in rewards for seed in range(config.seeds)]
        common = {"models": config.models, "most": config.most, "seeds": config.seeds}
        settings = Testing.model_validate({**common, "reasoner": first, **job})
        return Unit(
            f"{on} benchmark" if on else name,
            trial,
            0,
            experiments.test,
            settings,
            SOURCES[on] if on else (),
            [*_heard(config, runs, name), *policies],
            models=_versions(settings.reasoner, *settings.selectors.values()),
        )

    plain = ("none", "all")
    for name in config.sets:
        yield unit(
            name, VALIDATION, (POLICY,), file="validation.jsonl", fixed=TOOLS, selectors=selectors
        )
        yield unit(
            name, TEST, POLICIES, fixed=(*plain, "random", *TOOLS, "oracle"), selectors=selectors
        )
        yield unit(name, REWORDED, (POLICY,), file="reworded.jsonl", fixed=("none",))
        yield unit(name, TRANSFER, (POLICY,), reasoner=second, fixed=plain)
    for on in config.benchmarks:
        for trial, reasoner in ((TEST, first), (TRANSFER, second)):
            job = {"file": BENCHMARK_FILES[on], "reasoner": reasoner, "fixed": plain}
            yield unit(config.sets[0], trial, (POLICY,), on, **job)


def best_models(runs: Runs) -> dict[str, Path]:
    """The seed that did best on the validation questions."""
    best = {}
    for name in ("music", "recordings"):
        with suppress(NotRun):
            marks = runs.finished(name, VALIDATION)[0].details["arms"][POLICY]["correct"]
            seed = max(range(len(marks)), key=lambda at: sum(marks[at]))
            best[name] = runs.get(name, POLICY, seed).folder / experiments.POLICY_FOLDER
    return best
