"""The claims. Their kinds and margins were fixed before a test scene was scored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from icml26.frechet import frechet_distance
from icml26.harness import Claim, Criterion, Evidence, Runs, over_items
from swansphere.ambisonics import Array
from swansphere.metrics import TRACKING
from swansphere.reproduce import stages
from swansphere.reproduce.profiles import Config
from swansphere.reproduce.stages import BATCH_ONLY, NO_DPO, OURS, SCORE, SHORT, WHOLE_CLIP
from swansphere.reproduce.testing import NOISE, SHUFFLED
from swansphere.reproduce.worlds import World
from swansphere.scoring import TEXT, VIDEO

TARGET, CHANCE, NEAR_CHANCE = 30, 90, 75
SOONER, RIGHT_PLACES = 10, 70
FD, OUR_TARGET = "fd", "our target"

Arm = tuple[str, str]
"""A model, and what it was given."""


def values(runs: Runs, arm: Arm, measure: str) -> Array:
    """Each item's mean over seeds, or for FD each seed's embeddings."""
    seeds = np.array([run.details["arms"][arm[1]][measure] for run in runs.finished(SCORE, arm[0])])
    return seeds.swapaxes(0, 1) if measure == FD else seeds.mean(0)


def _frechet(rows: Array) -> float:
    """Of (items, seeds, generated and real, features)."""
    return float(np.mean([frechet_distance(*seed.swapaxes(0, 1)) for seed in rows.swapaxes(0, 1)]))


def _compare(measure: str, arms: Sequence[Arm], runs: Runs) -> Evidence:
    finished = runs.finished(SCORE, arms[0][0])
    statistic: Any = _frechet if measure == FD else np.mean
    return over_items(
        *(values(runs, arm, measure) for arm in arms),
        groups=finished[0].details["groups"],
        training_runs=len(finished),
        statistic=statistic,
        chance=CHANCE if measure == TRACKING and arms[0][1] != SHUFFLED else None,
    )


def _captions(crowd: str, runs: Runs) -> Evidence:
    (run,) = runs.finished(stages.CAPTIONS, crowd)
    accuracy, groups = run.details["accuracy"], run.details["groups"]
    return over_items(accuracy, groups=groups, training_runs=0, chance=run.metrics["chance"])


def _timing(name: str, runs: Runs) -> Evidence:
    ratios = runs.finished(stages.LATENCY, OURS)[0].details[name]
    note = "On one core, from decoded frames, without text."
    return over_items(ratios, groups=range(len(ratios)), training_runs=0, note=note)


def _claim(
    names: tuple[str, str, str],
    world: World,
    measure: Callable[[Runs], Evidence],
    unit: str,
    bound: float | None = None,
    better: Literal["higher", "lower"] = "lower",
) -> Claim:
    """`names` are the id, the statement and what the paper found. A bound makes it a threshold."""
    kind: Any = "superior" if bound is None else "threshold"
    test = Criterion(kind=kind, better=better, margin=bound or 0, interval="bootstrap")
    return Claim(*names, [each.name for each in world.datasets], test, unit, measure)


def claims(config: Config) -> Iterator[Claim]:
    def scored(key: str, text: str, paper: str, measure: str, *arms: Arm, **more: Any) -> Claim:
        world, unit = stages.world_of(config, arms[0][0]), "FD" if measure == FD else "degrees"
        return _claim((key, text, paper), world, partial(_compare, measure, arms), unit, **more)

    published = {
        VIDEO: ("1.03 against 1.14 rad", "120.3 against 123.1"),
        TEXT: ("our question", "142.8 against OmniAudio's 174.1"),
    }
    for given, (angle, distance) in published.items():
        ours, theirs = (OURS, given), (WHOLE_CLIP, given)
        text = f"From {given}, the direction is within {TARGET}° of the truth."
        yield scored(f"{given}-under-30", text, OUR_TARGET, TRACKING, ours, bound=TARGET)
        text = f"From {given}, the direction is truer than the whole-clip model's."
        yield scored(f"{given}-angle-vs-whole-clip", text, angle, TRACKING, ours, theirs)
        text = f"From {given}, the sound is nearer to the real sounds than noise is."
        yield scored(f"{given}-fd-vs-noise", text, "our question", FD, ours, (OURS, NOISE))
        text = f"From {given}, the sound is nearer to the real sounds than the whole-clip model's."
        yield scored(f"{given}-fd-vs-whole-clip", text, distance, FD, ours, theirs)
    for key, model in {"": OURS, "short-run-": SHORT}.items():
        text, arm = (
            "With another scene's video, the error falls back toward chance.",
            (model, SHUFFLED),
        )
        limits = {"bound": NEAR_CHANCE, "better": "higher"}
        yield scored(f"{key}shuffled-is-chance", text, OUR_TARGET, TRACKING, arm, **limits)
    short, plain = (SHORT, VIDEO), (BATCH_ONLY, VIDEO)
    text = f"After a short run on instruments, the direction from video is within {TARGET}°."
    yield scored("short-run-under-30", text, OUR_TARGET, TRACKING, short, bound=TARGET)
    text = "SVAC's four kinds of negative give a truer direction than batch negatives alone."
    yield scored("svac-angle", text, "1.03 against 1.12 rad", TRACKING, short, plain)
    text = "SVAC's four kinds of negative give a lower Fréchet distance than batch negatives alone."
    yield scored("svac-fd", text, "120.3 against 127.1", FD, short, plain)
    refined, before = (OURS, VIDEO), (NO_DPO, VIDEO)
    text = "DPO lowers the Fréchet distance, which was not a reward."
    yield scored("dpo-fd", text, "120.3 against 133.9", FD, refined, before)
    text = "DPO lowers the angular error, which was a reward."
    yield scored("dpo-angle", text, "1.03 against 1.22 rad", TRACKING, refined, before)
    for crowd in stages.CROWDS:
        text = f"With {crowd}, captions name the right one of 26 places at {RIGHT_PLACES}% of ends."
        names = f"captions-{crowd.replace(' ', '-')}", text, "our question"
        world = stages.captioned_world(config)
        yield _claim(names, world, partial(_captions, crowd), "%", RIGHT_PLACES, "higher")
    text = f"For ten seconds, the first chunk comes {SOONER}× sooner than the whole-clip model's."
    names = "first-chunk", text, "0.21 s against 6.47"
    yield _claim(names, config.world, partial(_timing, "sooner"), "×", SOONER, "higher")
    names = "real-time", "It generates faster than real time.", "10 s in 9.13 s, on a GPU"
    yield _claim(names, config.world, partial(_timing, "speed"), "×", 1, "higher")
