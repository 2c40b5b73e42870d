"""Reinforcement fine-tuning by GRPO, with or without thinking. There is no KL term."""

import time
from collections.abc import Sequence

import numpy as np
import torch
from accelerate import Accelerator
from pydantic import Field, PositiveInt
from torch import Tensor

from icml26 import log
from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import CHECKPOINT_SECONDS, Course
from icml26.grpo import advantages, clipped_gain, sum_gradients
from icml26.launching import rows_of, start_accelerator
from icml26.llm import Sampling
from icml26.optimisation import adamw, take_step
from icml26.settings import Settings
from robusttom.items import Item
from robusttom.policy import Policy, Sample
from robusttom.prompts import chosen, reward

Scored = tuple[Sample, float]
"""With its advantage."""


class Rollouts(Settings):
    samples: int = Field(default=8, ge=2)
    clip: float = Field(default=0.2, gt=0, lt=1)
    reuse: PositiveInt = 1
    """The optimiser's steps for each round of sampling. Clipping acts from the second on."""
    at_once: PositiveInt = 64
    """Replies in one backward pass. Lower it if memory runs out."""


def reinforce(
    policy: Policy,
    items: Sequence[Item],
    thinking: bool,
    course: Course,
    rollouts: Rollouts,
    max_tokens: int,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> list[dict[str, float]]:
    """Train in place. A step learns from `course.batch` questions. Returns what each measured."""
    accelerator = start_accelerator(policy.model.device.type)
    own, optimiser = rows_of(accelerator, course.batch), adamw(policy, course)
    history: list[dict[str, float]] = []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(policy, optimiser) as notes:
            history = list(notes["history"])
    saved = time.monotonic()
    for first in log.track(range(len(history), course.steps, rollouts.reuse), "GRPO"):
        rounds: list[tuple[list[list[Scored]], list[Tensor | None]]] = []
        for step in range(first, min(first + rollouts.reuse, course.steps)):
            rng = np.random.default_rng([seed, step, own[0]])
            asked = [items[at] for at in rng.integers(len(items), size=len(own))]
            sampling = Sampling(max_tokens, temperature=1.0, seed=int(rng.integers(2**31)))
            scored, measured = _roll_out(policy, asked, thinking, rollouts.samples, sampling)
            starts = range(0, len(scored), rollouts.at_once)
            chunks = [scored[at : at + rollouts.at_once] for at in starts]
            with torch.no_grad():
                olds = [policy([s for s, _ in each]) if rounds else None for each in chunks]
            rounds.append((chunks, olds))
            history.append(_averaged(measured, accelerator))
        for step, (chunks, olds) in enumerate(rounds, first):
            count, total = course.batch * rollouts.samples, 0.0
            for chunk, old in zip(chunks, olds, strict=True):
                loss = -objective(policy, chunk, old, rollouts.clip) / count
                loss.backward()
                total += loss.item()
            if history[step]["equal_groups"] < 1:
                sum_gradients(policy, accelerator)
                take_step(optimiser, total, step, course)
        due = time.monotonic() - saved > CHECKPOINT_SECONDS
        if checkpoint and due and accelerator.is_main_process:
            checkpoint.save(policy, optimiser, history=history)
            saved = time.monotonic()
    return history


def objective(policy: Policy, scored: Sequence[Scored], old: Tensor | None, clip: float) -> Tensor:
    """Σ_i 1/|o_i| Σ_t min(ρA_i, clip(ρ, 1 − ε, 1 + ε)·A_i), over replies o_i and their tokens.

    `old` is log π_old of the tokens, or None if the policy has not changed since it wrote them.
    """
    new = policy([sample for sample, _ in scored])
    shares = new.new_tensor([score / len(reply) for (_, reply), score in scored for _ in reply])
    return clipped_gain(new, new.detach() if old is None else old, shares, clip, clip).sum()


def _roll_out(
    policy: Policy, asked: Sequence[Item], thinking: bool, samples: int, sampling: Sampling
) -> tuple[list[Scored], dict[str, float]]:
    """Groups with equal rewards have no gradient, and are left out."""
    distinct = [policy.prompt(item, thinking) for item in asked]
    prompts = [prompt for prompt in distinct for _ in range(samples)]
    replies = policy.write(prompts, sampling)
    said = [(asked[at // samples], policy.text_of(reply)) for at, reply in enumerate(replies)]
    rewards = np.array([reward(text, item, thinking) for item, text in said])
    scores = advantages(rewards.reshape(len(asked), samples), scaled=True)
    measured = {
        "reward": rewards.mean(),
        "accuracy": np.mean([chosen(text, i.choices, thinking) == i.answer for i, text in said]),
        "tokens": np.mean([len(reply) for reply in replies]),
        "equal_groups": 1 - scores.any(axis=1).mean(),
    }
    pairs = zip(zip(prompts, replies, strict=True), scores.ravel().tolist(), strict=True)
    return [pair for pair in pairs if pair[1]], {k: float(v) for k, v in measured.items()}


def _averaged(measured: dict[str, float], accelerator: Accelerator) -> dict[str, float]:
    values = torch.tensor([*measured.values()], device=accelerator.device)
    return dict(zip(measured, accelerator.reduce(values, "mean").tolist(), strict=True))
