"""The four ways to train, from a named model to a saved one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from icml26 import log
from icml26.checkpoints import TuningCheckpoint, resumable
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.fitting import Course, own_device
from icml26.launching import leads
from icml26.settings import Settings
from robusttom.defaults import Method, reply_tokens
from robusttom.grpo import Rollouts, reinforce
from robusttom.items import Item
from robusttom.policy import Policy, Sample
from robusttom.sft import supervise
from robusttom.storage import STORE, Saved, Source, save_policy
from robusttom.warm_start import WarmStart, warm_start


class Recipe(Settings):
    course: Course = Course(steps=300, rate=2e-5, batch=8, weight_decay=0)
    """Its batch counts questions."""
    rollouts: Rollouts = Rollouts(at_once=4)
    lora_rank: NonNegativeInt = 16
    """With 0, every weight is trained."""
    max_tokens: PositiveInt | None = None


FOR_WARM_START = Recipe(
    course=Course(steps=40, rate=2e-4, batch=32, warm_up=0.1, weight_decay=0),
    rollouts=Rollouts(),
    lora_rank=0,
)


def check_trainable(items: Sequence[Item], method: Method) -> None:
    for item in items:
        if item.evaluation_only:
            raise UserError(f"{item.evaluation_only}'s makers ask that nothing be trained on it")
        if method is Method.trace_sft and not item.trace:
            raise UserError(f"item {item.id} has no trace, which {method} needs")


def fine_tune(
    policy: Policy,
    items: Sequence[Item],
    method: Method,
    recipe: Recipe,
    seed: int = 0,
    checkpoint: TuningCheckpoint | None = None,
) -> list[dict[str, float]]:
    """Train in place, and return what each step measured."""
    check_trainable(items, method)
    policy.unfreeze(recipe.lora_rank, seed)
    if method.reinforces:
        most = recipe.max_tokens or reply_tokens(method.thinks, policy.terse)
        course, rollouts = recipe.course, recipe.rollouts
        return reinforce(policy, items, method.thinks, course, rollouts, most, seed, checkpoint)

    def draw(rng: np.random.Generator, rows: int) -> list[Sample]:
        return [
            policy.example(items[at], method.thinks) for at in rng.integers(0, len(items), rows)
        ]

    return [{"loss": loss} for loss in supervise(policy, draw, recipe.course, seed, checkpoint)]


def train(
    items: Sequence[Item],
    base: str | Path,
    out: str | Path,
    method: Method | str = Method.thinking_rft,
    recipe: Recipe | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Saved:
    """Tune `base` and write it to the folder `out`. The same call resumes an interrupted run."""
    method, source = Method(method), Source.find(base)
    recipe = recipe or default_recipe(source)
    check_trainable(items, method)
    with _resumable(Path(out), items, source.weights.version(), method, recipe, seed) as checkpoint:
        policy = source.load(own_device(torch_device(device)))
        _check_readable(policy, items, method.thinks)
        history = fine_tune(policy, items, method, recipe, seed, checkpoint)
        if all(step.get("equal_groups") == 1 for step in history):
            log.warn(
                "each question's samples all earned the same, so nothing was learnt; "
                "a model that is never right needs sft or trace-sft first"
            )
        saved = Saved(terse=policy.terse, thinking=method.thinks, history=tuple(history))
        if leads():
            save_policy(policy, Path(out), saved)
    return saved


def train_warm_start(
    out: Path, settings: WarmStart, frames: bool, device: str = "auto", seed: int = 0
) -> Saved:
    with _resumable(out, settings, frames, seed) as checkpoint, TemporaryDirectory() as scratch:
        album = Path(scratch) if frames else None
        policy, losses = warm_start(settings, torch_device(device), seed, album, checkpoint)
        saved = Saved(terse=True, history=tuple({"loss": loss} for loss in losses))
        if leads():
            save_policy(policy, out, saved)
    return saved


def default_recipe(source: Source) -> Recipe:
    return FOR_WARM_START if source.saved.terse else Recipe()


def _check_readable(policy: Policy, items: Sequence[Item], thinking: bool) -> None:
    """The longest story, and the one with most images: better now than hours into the run."""
    policy.example(max(items, key=lambda item: len(item.story + item.trace)), thinking)
    policy.prompt(max(items, key=lambda item: len(item.images)), thinking)


def _resumable(out: Path, *run: Any) -> AbstractContextManager[TuningCheckpoint]:
    if leads():
        STORE.check_writable(out)
    return resumable(STORE.paper, out, *run)
