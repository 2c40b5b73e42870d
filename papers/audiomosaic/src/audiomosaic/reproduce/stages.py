"""Which units run. An experiment is named after its task and its data's role."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch

from audiomosaic import model
from audiomosaic.reproduce import experiments
from audiomosaic.reproduce.datasets import DATASETS
from audiomosaic.reproduce.experiments import Describing, Finetuning, Pretraining, Probing
from audiomosaic.reproduce.masked_autoencoder import cheapness
from audiomosaic.reproduce.profiles import Config
from icml26.harness import Run, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE

MOSAIC, RANDOM, STATISTICS = "AudioMosaic", "random encoder", "log-mel statistics"
AUTOENCODER, PLAIN, SMALL_BATCH = "masked autoencoder", "no augmentation", "small batch"
MASKINGS = {"time": "time masks only", "unstructured": "unstructured masks", "none": "no masks"}
BASELINES = (RANDOM, STATISTICS, AUTOENCODER)

PRETRAIN, PROBE, TUNE = "pre-training", "probe", "fine-tuning"
SPEECH, LANGUAGE = "probe on speech", "language model"
PRETRAIN_EMBEDDED, PROBE_EMBEDDED = "pre-training on instruments", "probe on instruments"


def _arms(config: Config) -> dict[str, dict[str, Any]]:
    """The dearest come first, so that the workers end together."""
    recipe = config.recipe

    def arm(objective: str = "contrastive", length: float = 1.0, **changes: Any) -> dict[str, Any]:
        changed = recipe.model_copy(update=changes)
        return {"objective": objective, "length": length, "recipe": changed}

    masked = {
        name: arm(masking=recipe.masking.model_copy(update={"strategy": strategy}))
        for strategy, name in reversed(MASKINGS.items())
    }
    more_steps = recipe.batch / config.small_batch if recipe.steps else 1.0
    return masked | {
        SMALL_BATCH: arm(length=more_steps, batch=config.small_batch, rate=config.small_batch_rate),
        AUTOENCODER: arm(
            "autoencoder", cheapness(config.network, recipe), rate=config.autoencoder_rate
        ),
        PLAIN: arm(augmentation=0.0),
        MOSAIC: arm(),
        RANDOM: arm("none"),
    }


def pretraining(config: Config, runs: Runs) -> Iterator[Unit]:
    arms, size = _arms(config), _parameters(config.network)
    plans = [(PRETRAIN, config.sounds, variant) for variant in arms]
    plans += [(PRETRAIN_EMBEDDED, config.embedded, variant) for variant in (MOSAIC, RANDOM)]
    for experiment, name, variant in plans:
        folds = config.folds(name)
        if config.unlabelled:
            name, folds = config.unlabelled, {0: ""}
        for seed, fold in folds.items():
            trial = Pretraining(dataset=name, fold=fold, network=config.network, **arms[variant])
            work, data = experiments.learn_encoder, [DATASETS[name]]
            yield Unit(experiment, variant, seed, work, trial, data, parameters=size)


def evaluating(config: Config, runs: Runs) -> Iterator[Unit]:
    def encoder(variant: str, seed: int, experiment: str = PRETRAIN) -> list[Run]:
        """The statistics use the random encoder's front end."""
        source = RANDOM if variant == STATISTICS else variant
        return [runs.get(experiment, source, 0 if config.unlabelled else seed)]

    name, reference = config.sounds, config.bridging.language_model
    data, folds = [DATASETS[name]], config.folds(name).items()
    models = {} if reference == MINIATURE else versions([reference])
    for variant in (MOSAIC, RANDOM):
        for seed, fold in folds:
            talk = Describing(dataset=name, fold=fold, bridging=config.bridging)
            needs = encoder(variant, seed)
            yield Unit(LANGUAGE, variant, seed, experiments.speak, talk, data, needs, models=models)
    tunings = config.tuning, config.autoencoder_tuning, config.scratch_tuning
    for variant, tuning in zip((MOSAIC, AUTOENCODER, RANDOM), tunings, strict=True):
        for seed, fold in folds:
            tune = Finetuning(dataset=name, fold=fold, tuning=tuning, segment=config.recipe.segment)
            yield Unit(TUNE, variant, seed, experiments.tune, tune, data, encoder(variant, seed))
    for variant in (*_arms(config), STATISTICS):
        for seed, fold in folds:
            plain, snr = variant == STATISTICS, config.noise_snr
            trial = Probing(dataset=name, fold=fold, statistics=plain, noise_snr=snr)
            yield Unit(PROBE, variant, seed, experiments.probe, trial, data, encoder(variant, seed))
    for variant in (MOSAIC, *BASELINES):
        trial = Probing(dataset=config.speech, fold="", statistics=variant == STATISTICS)
        data = [DATASETS[config.speech]]
        yield Unit(SPEECH, variant, 0, experiments.transfer, trial, data, encoder(variant, 0))
    for variant in (MOSAIC, RANDOM, STATISTICS):
        for seed, fold in config.folds(config.embedded).items():
            trial = Probing(dataset=config.embedded, fold=fold, statistics=variant == STATISTICS)
            data, needs = [DATASETS[config.embedded]], encoder(variant, seed, PRETRAIN_EMBEDDED)
            yield Unit(PROBE_EMBEDDED, variant, seed, experiments.probe, trial, data, needs)


def best_models(runs: Runs) -> Mapping[str, Path]:
    """The first seed's, since choosing among folds would use their scores."""
    names = {
        PRETRAIN_EMBEDDED: "encoder",
        PRETRAIN: "encoder",
        TUNE: "classifier",
        LANGUAGE: "bridge",
    }
    return {
        name: run.folder / experiments.MODEL_FOLDER
        for experiment, name in names.items()
        if (run := runs.get(experiment, MOSAIC, 0)).status == "ok"
    }


@cache
def _parameters(network: model.Config) -> int:
    with torch.device("meta"):
        return sum(weight.numel() for weight in model.Model(network).parameters())
