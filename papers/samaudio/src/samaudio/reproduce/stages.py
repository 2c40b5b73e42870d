"""Which units run. Scoring experiments are named after a family of sounds, or a question."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch

from icml26.harness import Context, NotRun, Outcome, Run, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from samaudio.codecs import SPECTRAL
from samaudio.network import Network
from samaudio.prompts import KINDS
from samaudio.reproduce import learning, testing
from samaudio.reproduce.datasets import DATASETS, INSTRUMENTS, Split
from samaudio.reproduce.learning import JudgeTraining, Training
from samaudio.reproduce.profiles import Config
from samaudio.reproduce.testing import NMF, Factorising, Mixtures, Prompting
from samaudio.scoring import COMBINATIONS
from samaudio.separator import Design
from samaudio.training import Dropout

FLOW, MASKER, JUDGE = "SAM Audio", "masker", "judge"
SHORT, UNALIGNED, UNDROPPED = "short run", "no alignment loss", "no prompt dropout"
TRAIN, RANKS, ABLATION = "training", "NMF's rank", "ablation"
RERANKING, LONG = "reranking", "long audio"


def _unit(
    config: Config,
    names: tuple[str, str, int],
    work: Callable[[Any, Context], Outcome],
    trial: Settings,
    datasets: Sequence[str],
    needs: Sequence[Run] = (),
) -> Unit:
    design = config.design
    pretrained = {design.text_encoder, design.image_encoder, design.codec.name}
    size = _parameters(design) if isinstance(trial, Training) else None
    models, data = versions(pretrained - {MINIATURE, SPECTRAL}), [DATASETS[n] for n in datasets]
    return Unit(*names, work, trial, data, needs, size, models)


def _mixtures(config: Config, family: str, split: Split | None = None) -> Mixtures:
    mixing = config.recipe.mixing
    return Mixtures(family=family, count=config.items, mixing=mixing, split=split or config.scored)


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    short = {"steps": config.ablation_steps}
    changes: dict[str, dict[str, Any]] = {
        FLOW: {},
        MASKER: {"rate": config.masker_rate},
        SHORT: short,
        UNDROPPED: short | {"dropout": Dropout(text=0, span=0, visual=0)},
        UNALIGNED: short | {"alignment": 0.0},
    }
    for variant, changed in changes.items():
        recipe = config.recipe.model_copy(update=changed)
        trial = Training(design=config.design, recipe=recipe, masker=variant == MASKER)
        data = config.datasets if variant in (FLOW, MASKER) else [config.embedded]
        for seed in range(config.seeds):
            yield _unit(config, (TRAIN, variant, seed), learning.learn_separator, trial, data)


def preparing(config: Config, runs: Runs) -> Iterator[Unit]:
    """The judge, NMF's rank, and the scores that need neither."""
    data, mixing = config.datasets, config.recipe.mixing
    for seed in range(config.seeds):
        needs = [runs.get(TRAIN, FLOW, seed)]
        judge = JudgeTraining(sizes=config.judge_sizes, recipe=config.judge_recipe, mixing=mixing)
        yield _unit(config, (TRAIN, JUDGE, seed), learning.learn_judge, judge, data, needs)
        for variant in (FLOW, MASKER):
            needs = [runs.get(TRAIN, variant, seed)]
            for family in config.families:
                mixtures, controls = _mixtures(config, family), variant == FLOW
                trial = Prompting(mixtures=mixtures, combinations=COMBINATIONS, controls=controls)
                yield _unit(config, (family, variant, seed), testing.prompting, trial, data, needs)
        trial = Prompting(mixtures=_mixtures(config, INSTRUMENTS), combinations=KINDS)
        for variant in (SHORT, UNALIGNED, UNDROPPED):
            names, needs = (ABLATION, variant, seed), [runs.get(TRAIN, variant, seed)]
            yield _unit(config, names, testing.prompting, trial, [config.embedded], needs)
    for family in config.families:
        for rank in config.ranks:
            mixtures = _mixtures(config, family, "validation")
            nmf = Factorising(mixtures=mixtures, codec=config.design.codec, rank=rank)
            yield _unit(
                config, (f"{RANKS} on {family}", str(rank), 0), testing.factorising, nmf, data
            )


def scoring(config: Config, runs: Runs) -> Iterator[Unit]:
    data = config.datasets
    for seed in range(config.seeds):
        needs = [runs.get(TRAIN, variant, seed) for variant in (FLOW, JUDGE)]
        mixtures, steps = _mixtures(config, ""), config.recipe.detector_steps
        rating = testing.Judging(mixtures=mixtures, detector_steps=steps)
        yield _unit(config, (JUDGE, FLOW, seed), testing.judging, rating, data, needs)
        long = testing.Lengthy(seconds=config.long_seconds, count=config.items, split=config.scored)
        songs = config.families.get(INSTRUMENTS, [config.embedded])
        yield _unit(config, (LONG, FLOW, seed), testing.lengthy, long, songs, needs[:1])
        for family in config.families:
            fewer = _mixtures(config, family).model_copy(update={"count": -(-config.items // 3)})
            trial = testing.Reranking(mixtures=fewer, candidates=config.candidates)
            yield _unit(config, (RERANKING, family, seed), testing.reranking, trial, data, needs)
    for family in config.families:
        rank = config.ranks[0]
        with suppress(NotRun):  # then this unit is not run either, for the same cause
            rank = int(runs.best(f"{RANKS} on {family}", map(str, config.ranks), NMF))
        tried = [runs.get(f"{RANKS} on {family}", str(each), 0) for each in config.ranks]
        nmf = Factorising(mixtures=_mixtures(config, family), codec=config.design.codec, rank=rank)
        yield _unit(config, (family, NMF, 0), testing.factorising, nmf, data, tried)


def best_models(runs: Runs) -> Mapping[str, Path]:
    """The first seed's. With no data but the embedded songs, the short run stands as separator."""
    return {
        name: run.folder / learning.MODEL_FOLDER
        for variant, name in {SHORT: "separator", FLOW: "separator", JUDGE: "judge"}.items()
        if (run := runs.get(TRAIN, variant, 0)).status == "ok"
    }


@cache
def _parameters(design: Design) -> int:
    """Without the projections of the prompts, whose widths only the encoders know."""
    with torch.device("meta"):
        network = Network(design.sizes, design.head, design.codec.bands, 1, 0)
    return sum(weight.numel() for weight in network.parameters())
