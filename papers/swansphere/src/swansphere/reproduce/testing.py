"""The units that score: generation, captions and latency."""

import time
from statistics import fmean
from typing import Any

import numpy as np
import soundfile
import torch

from icml26.harness import Context, Outcome
from icml26.settings import Settings
from swansphere.ambisonics import Array, angles
from swansphere.binaural import Headphones
from swansphere.captions import place_of, waypoints
from swansphere.clips import Recording
from swansphere.codec import LEVEL
from swansphere.design import Design, Sampling
from swansphere.metrics import TRACKING
from swansphere.model import Model
from swansphere.reproduce.learning import trained
from swansphere.reproduce.worlds import Split, World, recordings_of, scenes_of
from swansphere.scoring import CEILING, PROMPTS, TEXT, VIDEO, generate, score, summary
from swansphere.sounds import recording_of
from swansphere.trajectory import QUIET, WINDOW_SECONDS, track

SHUFFLED, NOISE, TRUTH = "shuffled video", "diffuse noise", "truth"
SHOWN, SEAM, POLE = 3, 170, 60
LATENCY_SECONDS = 10


class Scoring(Settings):
    world: World
    split: Split
    count: int
    guidances: tuple[float, ...]
    tuning_count: int


class Captioning(Settings):
    world: World
    design: Design
    split: Split
    count: int
    sources: int


class Timing(Settings):
    world: World
    count: int


def _tuned(model: Model, trial: Scoring, context: Context) -> Sampling:
    """The guidance with the least tracking error on validation scenes, from video and from text."""
    design = model.design
    tried = list(recordings_of(trial.world, design, context.data, "validation", trial.tuning_count))

    def error(sampling: Sampling) -> float:
        sounds = (
            generate(model, tried, prompt, sampling, context.seed) for prompt in (VIDEO, TEXT)
        )
        return sum(summary(score(each, tried, design.codec.rate))[TRACKING] for each in sounds)

    return min(
        (design.sampling.model_copy(update={"guidance": w}) for w in trial.guidances), key=error
    )


def generating(trial: Scoring, context: Context) -> Outcome:
    model = trained(context)
    sampling, rate = _tuned(model, trial, context), model.design.codec.rate
    true = list(recordings_of(trial.world, model.design, context.data, trial.split, trial.count))
    swapped = [
        own._replace(frames=np.resize(other.frames, own.frames.shape))
        for own, other in zip(true, [*true[1:], true[0]], strict=True)
    ]
    rng = np.random.default_rng(context.seed)
    sounds = {
        arm: generate(model, true, arm, sampling, context.seed) for arm in (*PROMPTS, CEILING)
    }
    sounds[SHUFFLED] = generate(model, swapped, VIDEO, sampling, context.seed)
    sounds[NOISE] = (rng.normal(0, LEVEL, each.foa.shape) for each in true)
    metrics = {"guidance": sampling.guidance}
    arms: dict[str, dict[str, list[Any]]] = {}
    for arm, stream in sounds.items():
        clips = list(stream)
        scores = score(clips, true, rate)
        metrics |= {f"{arm}: {k}": v for k, v in summary(scores).items() if v is not None}
        arms[arm] = {TRACKING: [each.errors[TRACKING] for each in scores]}
        arms[arm]["fd"] = [[each.generated.tolist(), each.real.tolist()] for each in scores]
        if arm in (VIDEO, TEXT):
            _keep(arm, clips, rate, context)
    _keep(TRUTH, [each.foa for each in true], rate, context)
    np.save(
        context.folder / "frames.npy", [each.frames[len(each.frames) // 2] for each in true[:SHOWN]]
    )
    details: dict[str, Any] = {"arms": arms, "groups": [each.name for each in true]}
    details |= {"captions": [each.caption for each in true[:SHOWN]], **_places(true, rate)}
    return Outcome(metrics, details)


def _keep(arm: str, clips: list[Array], rate: int, context: Context) -> None:
    for index, foa in enumerate(clips[:SHOWN]):
        ears, path = Headphones(rate)(foa).T, track([foa], rate)
        soundfile.write(context.folder / f"{arm}-{index}.ogg", ears.clip(-1, 1), rate)
        np.save(context.folder / f"{arm}-{index}.npy", path.directions[path.active])


def _places(recordings: list[Recording], rate: int) -> dict[str, list[bool]]:
    paths = (track([each.foa], rate) for each in recordings)
    seen = [np.abs(angles(path.directions[path.active])) for path in paths]
    return {
        "seam": [bool((azimuths > SEAM).any()) for azimuths, _ in seen],
        "poles": [bool((elevations > POLE).any()) for _, elevations in seen],
    }


def captioning(trial: Captioning, context: Context) -> Outcome:
    """A caption's first and last places, against where the main source starts and stops."""
    rate, said, true, groups = trial.design.codec.rate, [], [], []
    window = round(WINDOW_SECONDS * rate)
    arguments = trial.world, trial.design, context.data, trial.split, trial.count, trial.sources
    for _, foa, (main, *_) in scenes_of(*arguments):
        powers = np.square(main.samples[: len(main.samples) // window * window]).reshape(-1, window)
        sounding = np.flatnonzero(powers.sum(1) > QUIET * powers.sum(1).max())
        true.append(list(map(place_of, main.path.at((sounding[[0, -1]] + 0.5) * WINDOW_SECONDS))))
        places = [point.place for point in waypoints(track([foa], rate))] or [""]
        said.append([places[0], places[-1]])
        groups.append(recording_of(main.sound))
    right = 100 * (np.array(said)[:, None] == np.array(true)).mean(-1)
    metrics = {"accuracy": right.diagonal().mean(), "chance": right.mean()}
    return Outcome(metrics, {"accuracy": right.diagonal().tolist(), "groups": groups})


def timing(trial: Timing, context: Context) -> Outcome:
    """From decoded frames to the first sound, for ten seconds of video, the two models in turn."""
    ours, theirs = trained(context), trained(context, 1)
    world, rows = trial.world.model_copy(update={"seconds": LATENCY_SECONDS}), []
    for each in recordings_of(world, ours.design, context.data, "test", trial.count + 1):
        chunks, started = ours.stream(each.frames), time.perf_counter()
        next(chunks)
        first = time.perf_counter() - started
        list(chunks)
        whole, started = time.perf_counter() - started, time.perf_counter()
        conditions = theirs.conditions(theirs.watch(each.frames)[None], [""])
        latents = theirs.generator.generate(conditions, theirs.design.sampling, torch.Generator())
        theirs.design.codec.decode(latents[0].cpu().numpy())
        length = len(each.frames) / ours.design.patch_rate
        rows.append((first, whole, time.perf_counter() - started, length))
    firsts, wholes, rivals, lengths = np.array(rows[1:]).T  # the first one warms up
    metrics = {
        "first chunk": fmean(firsts),
        "all chunks": fmean(wholes),
        "whole clip": fmean(rivals),
    }
    return Outcome(
        metrics, {"sooner": (rivals / firsts).tolist(), "speed": (lengths / wholes).tolist()}
    )
