"""Which units run. An experiment is a world's role and a step, and a variant is a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from icml26.harness import Context, Outcome, Run, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from swansphere.design import LEARNT
from swansphere.generator import Generator
from swansphere.names import DEFAULT_MODEL
from swansphere.reproduce import learning, testing
from swansphere.reproduce.learning import Aligning, Refining, Training
from swansphere.reproduce.profiles import Config
from swansphere.reproduce.whole_clip import WholeClip
from swansphere.reproduce.worlds import SPHERE360, World

ALIGN, TRAIN, SCORE, CAPTIONS, LATENCY = "SVAC", "training", "scoring", "captions", "latency"
OURS, NO_DPO, WHOLE_CLIP = "SwanSphere", "no DPO", "whole-clip DiT"
SHORT, BATCH_ONLY = "short run", "short run, batch negatives only"
CROWDS = {"one source": 1, "two sources": 2}


def world_of(config: Config, variant: str) -> World:
    return config.embedded if variant in (SHORT, BATCH_ONLY) else config.world


def captioned_world(config: Config) -> World:
    """Real videos have no exact directions."""
    return config.embedded if config.world.sounds == SPHERE360.name else config.world


def _unit(
    config: Config,
    names: tuple[str, str, int],
    work: Callable[[Any, Context], Outcome],
    trial: Any,
    needs: Sequence[Run] = (),
    parameters: int | None = None,
) -> Unit:
    design = config.plan.design
    models = versions({design.text_encoder, design.image_encoder} - {MINIATURE, LEARNT})
    return Unit(*names, work, trial, trial.world.datasets, needs, parameters, models)


def aligning(config: Config, runs: Runs) -> Iterator[Unit]:
    for variant in (OURS, SHORT, BATCH_ONLY):
        course = config.plan.svac.model_copy(
            update={"negatives": ()} if variant == BATCH_ONLY else {}
        )
        trial = Aligning(world=world_of(config, variant), design=config.plan.design, course=course)
        for seed in range(config.seeds):
            yield _unit(config, (ALIGN, variant, seed), learning.align, trial)


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    for variant in (WHOLE_CLIP, NO_DPO, SHORT, BATCH_ONLY):
        short, whole = variant in (SHORT, BATCH_ONLY), variant == WHOLE_CLIP
        course = config.plan.flow.model_copy(
            update={"steps": config.ablation_steps} if short else {}
        )
        trial = Training(world=world_of(config, variant), course=course, whole_clip=whole)
        with torch.device("meta"):  # without the text's projection, whose width only T5 knows
            network = (WholeClip if whole else Generator)(config.plan.design, 1)
        size = sum(weight.numel() for weight in network.parameters())
        for seed in range(config.seeds):
            needs = [runs.get(ALIGN, variant if short else OURS, seed)]
            yield _unit(config, (TRAIN, variant, seed), learning.learn, trial, needs, size)


def _scoring(config: Config, runs: Runs, variant: str, seed: int) -> Unit:
    trial = testing.Scoring(
        world=world_of(config, variant),
        split=config.scored,
        count=config.items,
        guidances=config.guidances,
        tuning_count=config.tuning_items,
    )
    needs = [runs.get(TRAIN, variant, seed)]
    return _unit(config, (SCORE, variant, seed), testing.generating, trial, needs)


def refining(config: Config, runs: Runs) -> Iterator[Unit]:
    """DPO, and the scores that do not wait for it."""
    trial = Refining(world=config.world, flow=config.plan.flow, course=config.plan.dpo)
    for seed in range(config.seeds):
        needs = [runs.get(TRAIN, NO_DPO, seed)]
        yield _unit(config, (TRAIN, OURS, seed), learning.refine, trial, needs)
        yield from (
            _scoring(config, runs, name, seed) for name in (WHOLE_CLIP, NO_DPO, SHORT, BATCH_ONLY)
        )


def scoring(config: Config, runs: Runs) -> Iterator[Unit]:
    yield from (_scoring(config, runs, OURS, seed) for seed in range(config.seeds))
    for variant, sources in CROWDS.items():
        trial = testing.Captioning(
            world=captioned_world(config),
            design=config.plan.design,
            split=config.scored,
            count=2 * config.items,
            sources=sources,
        )
        yield _unit(config, (CAPTIONS, variant, 0), testing.captioning, trial)
    timing = testing.Timing(world=config.world, count=config.timed_items)
    needs = [runs.get(TRAIN, variant, 0) for variant in (OURS, WHOLE_CLIP)]
    yield _unit(config, (LATENCY, OURS, 0), testing.timing, timing, needs)


def best_models(runs: Runs) -> Mapping[str, Path]:
    """The first seed's. With nothing but the embedded scenes, the short run stands in."""
    for variant in (OURS, SHORT):
        if (run := runs.get(TRAIN, variant, 0)).status == "ok":
            return {DEFAULT_MODEL: run.folder / learning.MODEL_FOLDER}
    return {}
