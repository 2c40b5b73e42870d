"""Which units run, and in what order."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from icml26.data import Dataset
from icml26.data.texts import ESCONV
from icml26.harness import NotRun, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from uka.datasets import EXAMPLE, FAILED, SENTIENT
from uka.defaults import Method
from uka.reproduce import mechanisms
from uka.reproduce.dialogues import Talking, talk
from uka.reproduce.models import make_miniature
from uka.reproduce.profiles import Config

DATASETS = {"example": EXAMPLE, "esconv": ESCONV, "sentient": SENTIENT}
MECHANISMS, GIVEN, WRITTEN, CRITIC = "mechanisms", "given", "written", "critic"
SAID = "words"
PROBES = {
    GIVEN: mechanisms.given_hypotheses,
    WRITTEN: mechanisms.written_hypotheses,
    SAID: mechanisms.own_words,
    CRITIC: mechanisms.critic_ratings,
}


def second(method: Method) -> str:
    return f"{method}, second backbone"


def probed(config: Config, probe: str) -> Dataset:
    if config.mechanisms.data == "stand-in":
        return EXAMPLE
    return FAILED if probe == CRITIC else ESCONV


def shrinking(config: Config, runs: Runs) -> Iterator[Unit]:
    if config.has_miniature():
        yield Unit(MINIATURE, MINIATURE, 0, make_miniature, Settings())


def measuring(config: Config, runs: Runs) -> Iterator[Unit]:
    needs = [runs.get(MINIATURE, MINIATURE, 0)] if config.has_miniature() else []
    probing = mechanisms.Probing(backbone=config.backbone, mechanisms=config.mechanisms)
    used = versions([config.backbone, config.mechanisms.critic, config.mechanisms.embedder])
    for probe, work in PROBES.items():
        yield Unit(MECHANISMS, probe, 0, work, probing, [probed(config, probe)], needs, models=used)
    for name, contest in config.contests.items():
        talks = contest.talks
        arms = {str(each): (config.backbone, each) for each in (Method.uka, *contest.rivals)}
        if contest.second:
            arms |= {second(each): (config.second, each) for each in (Method.uka, Method.plain)}
        for arm, (backbone, method) in arms.items():
            job = Talking(backbone=backbone, method=method, talks=talks)
            used = versions([backbone, talks.user, talks.critic, talks.embedder])
            for seed in range(config.seeds):
                yield Unit(name, arm, seed, talk, job, [DATASETS[name]], needs, models=used)


def best_models(runs: Runs) -> dict[str, Path]:
    found = {}
    for name in DATASETS:
        with suppress(NotRun):
            found[name] = runs.finished(name, Method.uka)[0].folder
    return found
