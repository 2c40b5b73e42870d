"""One unit of work: train one classifier with the tool's own code, and score it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from icml26.harness import Context, Outcome
from icml26.settings import Settings
from ultralif.classifier import Classifier, Labelled, TrainingData
from ultralif.datasets import BENCHMARKS
from ultralif.evaluation import respond
from ultralif.network import Architecture
from ultralif.training import Recipe

MODEL_FOLDER = "model"
CACHE_BYTES = 1_000_000_000

_prepared: dict[tuple[Path, int, int | None, int | None], TrainingData] = {}


class Trial(Settings):
    dataset: str
    most_samples: int | None
    steps: int
    architecture: Architecture
    recipe: Recipe
    fewest_updates: int
    keep_model: bool = False


def run_trial(trial: Trial, context: Context) -> Outcome:
    torch.set_num_threads(1)  # these networks are too small for more, and it fixes the rounding
    data = _training_data(trial, context)
    batches = math.ceil(len(data.splits["train"].targets) / trial.recipe.batch_size)
    epochs = max(trial.recipe.epochs, math.ceil(trial.fewest_updates / batches))
    recipe = trial.recipe.model_copy(update={"epochs": epochs})
    classifier = Classifier.fit(data, trial.architecture, recipe, context.seed, context.device)
    if trial.keep_model:
        classifier.save(context.folder / MODEL_FOLDER)
    validation = classifier.score(data.splits["validation"], context.seed)
    test = classifier.score(data.splits["test"], context.seed)
    metrics = {
        "learning_rate": recipe.learning_rate,
        "val_accuracy": 100 * validation.soft.accuracy,
        "val_hard_accuracy": 100 * validation.hard.accuracy,
        "accuracy": 100 * test.soft.accuracy,
        "hard_accuracy": 100 * test.hard.accuracy,
        "spike_rate": test.soft.spike_rate,
        "hard_spike_rate": test.hard.spike_rate,
        "hard_energy_nj": test.hard.energy_nj,
    }
    details: dict[str, Any] = {"eps": [eps for epoch in classifier.history for eps in epoch.eps]}
    if context.seed == 0:
        details["raster"] = _raster(classifier, data.splits["test"])
    return Outcome(metrics, details)


def _raster(classifier: Classifier, test: Labelled) -> dict[str, Any]:
    """The hidden layer's answer (T, neurons) to the first test sample, soft and hard."""
    device = next(classifier.network.parameters()).device
    inputs = test.inputs.batch(np.arange(1), np.random.default_rng(0), device)
    return {
        name: respond(classifier.network, inputs, hard)
        .spikes[0][:, 0]
        .cpu()
        .double()
        .round(decimals=2)
        for name, hard in (("soft", False), ("hard", True))
    }


def _training_data(trial: Trial, context: Context) -> TrainingData:
    """Reading takes longer than training here, so each process keeps what it has read."""
    benchmark, folder = BENCHMARKS[trial.dataset], context.data[trial.dataset]
    fold = context.seed % benchmark.folds
    any_steps, these_steps = ((folder, fold, trial.most_samples, t) for t in (None, trial.steps))
    if any_steps in _prepared:
        return _with_steps(_prepared[any_steps], trial.steps)
    if these_steps in _prepared:
        return _prepared[these_steps]
    held = (part.inputs.values for data in _prepared.values() for part in data.splits.values())
    if sum(values.nbytes for values in held) > CACHE_BYTES:
        _prepared.clear()
    samples = benchmark.read(folder, fold)
    if trial.most_samples:
        for split in ("train", "validation", "test"):
            samples = samples.limited(split, trial.most_samples)
    data = TrainingData.prepare(samples, trial.steps)
    _prepared[any_steps if samples.kind == "images" else these_steps] = data
    return data


def _with_steps(data: TrainingData, steps: int) -> TrainingData:
    """Images are stored as spike probabilities, which serve any T."""
    encoding = data.encoding.model_copy(update={"steps": steps})
    splits = {
        name: replace(part, inputs=replace(part.inputs, encoding=encoding))
        for name, part in data.splits.items()
    }
    return replace(data, encoding=encoding, splits=splits)
