"""Trains a rewriter from turns and an index, and from nothing else."""

import shutil
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path

from dualreform import defaults
from dualreform.candidates import make_candidates
from dualreform.index import Index
from dualreform.logs import Logs, read_logs
from dualreform.rewriter import BATCH_SIZE, STORE, Rewriter, Saved
from dualreform.rounds import Pool, Recipe, Trainer
from dualreform.turns import Turn, answered, digest
from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.files import unfinished
from icml26.hub import HubModel
from icml26.launching import start_accelerator
from icml26.llm import load_model
from icml26.models import CONFIG_FILE

STARTER_REWRITES = Path(__file__).with_name("starter_rewrites.jsonl")


def starter_logs() -> Logs:
    """56 model-written rewrites on everyday topics."""
    return read_logs(STARTER_REWRITES)


def start_trainer(base: str, recipe: Recipe, device: str, seed: int) -> Trainer:
    source = HubModel.parse(base)
    pinned = source.name if source.is_folder else f"{source.name}@{source.version()}"
    return Trainer(pinned, recipe, start_accelerator(torch_device(device)), seed)


def gather_candidates(
    trainer: Trainer, turns: Sequence[Turn], generator: Rewriter, expander: str, cache: bool
) -> list[list[str]]:
    model = load_model(expander, trainer.device, BATCH_SIZE, cache)
    settings, seed = trainer.recipe.candidates, trainer.seed
    work = partial(
        make_candidates, generator=generator, expander=model, settings=settings, seed=seed
    )
    return trainer.spread(work, turns)


def train(
    turns: Sequence[Turn],
    index: Index,
    out: str | Path,
    recipe: Recipe | None = None,
    *,
    base: str = defaults.REWRITER,
    generator: str | None = None,
    expander: str = defaults.EXPANDER,
    warm_up: Logs | None = None,
    device: str = "auto",
    seed: int = 0,
    cache: bool = True,
) -> Saved:
    """Write a rewriter to the folder `out`. The same call resumes an interrupted run.

    Candidates come from a prompted `generator`, or else from `base` after its warm-up on the
    reference rewrites of `warm_up`. `cache` keeps them on disk.
    """
    out, (usable, _) = Path(out), answered(turns)
    if not usable:
        raise UserError("no turn has a response to learn from")
    trainer = start_trainer(base, recipe or Recipe(), device, seed)
    recipe, leading = trainer.recipe, trainer.accelerator.is_main_process
    if leading:
        STORE.check_writable(out)
    lessons = warm_up and [list(map(astuple, warm_up.turns)), warm_up.rewrites]
    models = [trainer.base, generator, expander, index.fingerprint()]
    run = digest([list(map(astuple, usable)), lessons, models, recipe.model_dump(), seed])
    stages = unfinished(out, run)

    latest = None
    if warm_up:
        latest = stages / "warm-up"
        if not (latest / CONFIG_FILE).is_file():
            trainer.warm_up(warm_up.turns, warm_up.rewrites, latest)
    source = (
        Rewriter.prompted(generator, recipe.style, trainer.device, cache)
        if generator
        else trainer.open(latest, cache)
    )
    pool = Pool(usable, gather_candidates(trainer, usable, source, expander, cache), index)
    del source  # its weights are not needed again
    for number in range(recipe.rounds):
        folder = out if number + 1 == recipe.rounds else stages / f"round-{number}"
        if folder == out or not (folder / CONFIG_FILE).is_file():
            references = trainer.references(usable, index, trainer.open(latest) if number else None)
            measured = trainer.train_round(pool, references, latest, folder)
            log.info(f"round {number}: " + ", ".join(f"{k} {v:.4g}" for k, v in measured.items()))
        latest = folder
    if leading:
        shutil.rmtree(stages, ignore_errors=True)
    return STORE.read_settings(out, Saved)
