"""The smallest paper: is the mean a better estimate than the median? The harness is tested on it.

Run as a script, it reproduces into the folder given. The TOY_* variables make units misbehave.
"""

import multiprocessing
import os
import random
import sys
import time
from pathlib import Path

import numpy as np

from icml26.harness import (
    Claim,
    Criterion,
    NotRun,
    Outcome,
    Profile,
    Reproduction,
    Unit,
    over_seeds,
    reproduce,
)
from icml26.settings import Settings

LOCKS = []


class Config(Profile):
    size: int = 50
    estimators: tuple[str, ...] = ("mean", "median")


class Estimate(Settings):
    estimator: str
    size: int


def estimate(settings, context):
    name = f"{settings.estimator}-{context.seed}"
    with Path(os.environ["TOY_JOURNAL"]).open("a") as journal:
        print(name, os.getpid(), file=journal)
    (context.folder / "note.txt").write_text(name)
    if name == os.environ.get("TOY_HANG"):
        time.sleep(120)
    if os.environ.get("TOY_LOCK"):  # as tqdm does, within transformers
        LOCKS.append(multiprocessing.get_context("spawn").RLock())
    if name == os.environ.get("TOY_DIE"):
        os._exit(9)
    if name.startswith(os.environ.get("TOY_RAISE", "never")):
        raise ZeroDivisionError("on purpose")
    if name.startswith(os.environ.get("TOY_ABSENT", "never")):
        raise NotRun("no such model; set TOY_MODEL")
    draws = np.random.normal(size=(400, settings.size))
    error = np.mean(getattr(np, settings.estimator)(draws, axis=1) ** 2)
    noise = np.nan if name == os.environ.get("TOY_NAN") else random.random()
    return Outcome({"error": error, "noise": noise}, {"draws": draws[0]})


def summarise(settings, context):
    note = (context.needs[0].folder / "note.txt").read_text()
    return Outcome({"error": context.needs[0].metrics["error"]}, {"note": note})


def estimates(config, runs, datasets=()):
    models = {"toy/model": os.environ.get("TOY_REVISION", "abc123")}
    for estimator in config.estimators:
        settings = Estimate(estimator=estimator, size=config.size)
        for seed in range(config.seeds):
            yield Unit("normal", estimator, seed, estimate, settings, datasets, models=models)


def summary(config, runs):
    yield Unit("summary", "mean", 0, summarise, Settings(), needs=[runs.get("normal", "mean", 0)])


def claims(config):
    yield Claim(
        id="mean-wins",
        statement="The mean has less error than the median.",
        paper="by a factor of π/2",
        datasets=[],
        test=Criterion(kind="superior", better="lower"),
        unit="squared error",
        measure=lambda runs: over_seeds(
            runs.scores("normal", "mean", "error"), runs.scores("normal", "median", "error")
        ),
    )


REPRODUCTION = Reproduction(
    paper="toy",
    title="Mean against median",
    package="toy_paper",
    datasets=[],
    profiles={"smoke": Config(seeds=3), "laptop": Config(seeds=4), "full": Config(seeds=6)},
    stages=[estimates, summary],
    claims=claims,
    scale=lambda config: f"Samples of {config.size}.",
)

if __name__ == "__main__":
    import toy_paper

    reproduce(toy_paper.REPRODUCTION, "laptop", Path(sys.argv[1]), jobs=int(sys.argv[2]))
