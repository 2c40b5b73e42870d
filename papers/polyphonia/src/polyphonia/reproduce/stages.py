"""Which units run. Scoring experiments are named after data sets, and variants after arms."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import get_args

import torch

from icml26.data.common import MUSDB
from icml26.harness import NotRun, Runs, Unit
from icml26.hub import versions
from icml26.settings import with_overrides
from polyphonia.names import DEFAULT_MODEL, Method
from polyphonia.options import Editing
from polyphonia.real_song import REAL_SONG
from polyphonia.reproduce import learning, recordings, testing
from polyphonia.reproduce.datasets import DATASETS, PROMPTS
from polyphonia.reproduce.profiles import Config
from polyphonia.reproduce.testing import BALANCE, Anchor, Anchoring, Items, Trial
from polyphonia.training import NETWORKS

TRAIN, MODEL = "training", "model"
OURS = str(Method.polyphonia)
BASELINES = tuple(str(method) for method in Method if method != OURS)
UNEDITED, RIGHT, CEILING = ANCHORS = get_args(Anchor)
INVERSION, ORACLE, REMIX_ORACLE = "inversion ceiling", "polyphonia, oracle", "remix, oracle"
CONFINED, PUBLISHED = "polyphonia, confined", "polyphonia, as published"
ABLATIONS: dict[str, dict[str, object]] = {
    "no modulation": {"modulation": 0},
    "no interpolation": {"interpolation": "none"},
    "neither": {"modulation": 0, "interpolation": "none"},
    "mixing after softmax": {"interpolation": "probabilities"},
    "loudness prior": {"prior": "loudness"},
}
UNMODULATED, UNINTERPOLATED, PLAIN, POST_SOFTMAX, LOUDNESS = ABLATIONS


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    with torch.device("meta"):
        model = learning.new_model(config.design)
    for network in NETWORKS:
        trial = learning.Training(design=config.design, recipe=config.recipe, network=network)
        size = sum(weight.numel() for weight in getattr(model, network).parameters())
        for seed in range(config.seeds):
            data = [DATASETS[config.chorales]]
            yield Unit(TRAIN, network, seed, learning.learn, trial, data, parameters=size)


def assembling(config: Config, runs: Runs) -> Iterator[Unit]:
    for seed in range(config.seeds):
        needs = [runs.get(TRAIN, network, seed) for network in NETWORKS]
        yield Unit(TRAIN, MODEL, seed, learning.assemble, config.design, needs=needs)


def _editing(config: Config, method: Method, candidate: str) -> Editing:
    plain = Editing(method=method, steps=config.steps, synthesis="filter")
    return with_overrides(plain, candidate.split())


def tuning(config: Config, runs: Runs) -> Iterator[Unit]:
    items = Items(split="validation", count=config.tuning_items, windows=config.windows)
    data, needs = [DATASETS[config.chorales]], [runs.get(TRAIN, MODEL, 0)]
    for method, grid in config.grids.items():
        for candidate in grid:
            trial = Trial(items=items, editing=_editing(config, method, candidate))
            yield Unit(f"tuning {method}", candidate, 0, testing.editing, trial, data, needs)


def chosen(config: Config, runs: Runs, method: str) -> str:
    return runs.best(f"tuning {method}", config.grids[Method(method)], BALANCE)


def best_baseline(config: Config, runs: Runs) -> str:
    """By its balance on the validation edits."""
    return max(
        BASELINES, key=lambda name: runs.mean(f"tuning {name}", chosen(config, runs, name), BALANCE)
    )


def scoring(config: Config, runs: Runs) -> Iterator[Unit]:
    items, tuned = Items(split=config.scored, count=config.items, windows=config.windows), {}
    for method, grid in config.grids.items():
        candidate = grid[0]
        with suppress(NotRun):  # then its units are not run either, for the same cause
            candidate = chosen(config, runs, method)
        tuned[str(method)] = _editing(config, method, candidate)
    ours = tuned[OURS]
    everywhere = tuned | {ORACLE: ours, CONFINED: ours.changed(confine=True)}
    ablated = {name: ours.changed(**changes) for name, changes in ABLATIONS.items()}
    ablated[PUBLISHED] = _editing(config, Method.polyphonia, "")
    ablated[REMIX_ORACLE] = tuned[Method.remix]
    ablated[INVERSION] = ours.changed(method=Method.ddim, guidance=0, source_guidance=0)
    for seed in range(config.seeds):
        model = runs.get(TRAIN, MODEL, seed)
        for name in config.tested:
            data = [DATASETS[name]]
            for arm, editing in (everywhere | (ablated if name == config.chorales else {})).items():
                trial = Trial(items=items, editing=editing, oracle=arm in (ORACLE, REMIX_ORACLE))
                grid = config.grids[editing.method]
                tried = [runs.get(f"tuning {editing.method}", each, 0) for each in grid]
                yield Unit(name, arm, seed, testing.editing, trial, data, [model, *tried])
            for anchor in ANCHORS:
                fixed = Anchoring(items=items, anchor=anchor)
                yield Unit(name, anchor, seed, testing.anchoring, fixed, data, [model])
        yield Unit(REAL_SONG.name, OURS, seed, recordings.real_song, ours, [REAL_SONG], [model])
    if benchmark := config.benchmark:
        models, data = versions([benchmark.backbone, benchmark.encoder]), [MUSDB, PROMPTS]
        for method in Method:
            benching = recordings.Benching(benchmark=benchmark, method=method)
            yield Unit(MUSDB.name, method, 0, recordings.benchmark, benching, data, models=models)


def best_models(runs: Runs) -> Mapping[str, Path]:
    run = runs.get(TRAIN, MODEL, 0)
    return {DEFAULT_MODEL: run.folder / learning.MODEL_FOLDER} if run.status == "ok" else {}
