"""One unit of the reproduction: train one network, and score it."""

import functools
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from icml26.harness import Context, Outcome
from icml26.memory import keep_freed_memory
from icml26.samples.named import VISION
from icml26.settings import Settings
from unisparse.classifier import Classifier, TrainingData
from unisparse.encoding import Labelled, encode
from unisparse.folding import spike_agreement
from unisparse.names import Method
from unisparse.reproduce.profiles import Choice, Task
from unisparse.training import Sparsity

MODEL_FOLDER = "model"
FOLDED_SAMPLES = 200


class Trial(Settings):
    dataset: str
    task: Task
    method: Method
    choice: Choice
    cut: float | None

    @property
    def is_headline(self) -> bool:
        return self.method == "joint" and self.cut == self.task.cuts[0]


def run_trial(trial: Trial, context: Context) -> Outcome:
    torch.set_num_threads(1)  # a unit on every core is faster, and it fixes the rounding
    keep_freed_memory()
    task, target = trial.task, None
    folder = context.data[trial.dataset]
    data, test = _read(trial.dataset, folder, task.steps, task.side, task.most_samples)
    if trial.cut:
        dense_sops = context.needs[0].metrics["val_sops"]
        target = task.fixed_budget(trial.cut) or max(1, dense_sops / trial.cut)
    balance = task.balance if trial.method == "joint" else 1
    sparsity = Sparsity(method=trial.method, target_sops=target, balance=balance)
    config = data.config(task.architecture, task.recipe(trial.choice), sparsity, context.seed)
    classifier = Classifier.fit(data, config, context.device)
    validation, tested = classifier.score(data.validation), classifier.score(test)
    metrics = {
        "val_accuracy": 100 * validation.accuracy,
        "val_sops": validation.profile.sops,
        "accuracy": 100 * tested.accuracy,
        "sops": tested.profile.sops,
        "density": tested.profile.density,
        "firing_rate": tested.profile.firing_rate,
    }
    if target:
        metrics |= {"target_sops": target, "off_budget": 100 * (tested.profile.sops / target - 1)}
    details: dict[str, Any] = {
        "epochs": [asdict(epoch) for epoch in classifier.history],
        "layers": [asdict(layer) for layer in tested.profile.layers if layer.counted],
    }
    if trial.is_headline:
        classifier.save(context.folder / MODEL_FOLDER)
        batches = test.spread(FOLDED_SAMPLES).batches(32, classifier.network.example().device)
        details["folding"] = torch.cat([spike_agreement(classifier.network, b) for b in batches])
    return Outcome(metrics, details)


@functools.lru_cache(maxsize=4)
def _read(
    dataset: str, folder: Path, steps: int, side: int | None, most_samples: int | None
) -> tuple[TrainingData, Labelled]:
    samples = VISION[dataset].read(folder)
    if most_samples:
        for split in ("train", "validation", "test"):
            samples = samples.limited(split, most_samples)
    data = TrainingData.prepare(samples, steps, (side, side) if side else None)
    return data, encode(data.train.encoding, samples.part("test"), data.classes)
