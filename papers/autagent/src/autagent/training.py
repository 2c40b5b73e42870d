"""GRPO over tool subsets, from the correctness of final answers alone."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from autagent import defaults, rewards
from autagent.defaults import Reward
from autagent.outcomes import Outcomes
from autagent.policy import Design, Policy
from autagent.questions import Question
from icml26 import grpo, log
from icml26.launching import rows_of, start_accelerator
from icml26.optimisation import Schedule, adamw, take_step


class Training(Schedule):
    steps: PositiveInt = defaults.STEPS
    rate: PositiveFloat = 3e-3
    batch: PositiveInt = 16
    group: int = Field(default=6, ge=2)
    updates: PositiveInt = 2
    """On each batch of samples; the clip acts from the second on."""
    clip: PositiveFloat = 0.2
    kl: NonNegativeFloat = 0.04
    reward: Reward = Reward.differential
    cost: NonNegativeFloat = 0.0
    """Of each call."""
    seed: NonNegativeInt = 0


@dataclass(frozen=True)
class Step:
    """Means over this process's samples."""

    accuracy: float
    calls: float
    silent: float
    """The share of groups whose advantages are all zero."""


def objective(
    new: Tensor, old: Tensor, reference: Tensor, advantage: Tensor, training: Training
) -> Tensor:
    """min(ρA, clip(ρ)·A) − β·(q − log q − 1) of each sample, with q = π_ref / π."""
    drift = reference - new
    gain = grpo.clipped_gain(new, old, advantage, training.clip, training.clip)
    return gain - training.kl * (drift.exp() - drift - 1)


def train_policy(
    design: Design,
    questions: Sequence[Question],
    features: Tensor,
    outcomes: Outcomes,
    training: Training,
) -> tuple[Policy, list[Step]]:
    """The policy is too small to gain from a GPU. Several processes share out the questions."""
    accelerator = start_accelerator("cpu")
    torch.manual_seed(training.seed)
    policy, history = Policy(design), []
    reference, optimiser = copy.deepcopy(policy).requires_grad_(False), adamw(policy, training)
    own = list(rows_of(accelerator, training.batch))
    for step in log.track(range(training.steps), "GRPO"):
        rng = np.random.default_rng([training.seed, step])
        rows = rng.choice(len(questions), training.batch, replace=len(questions) < training.batch)
        # Every process draws the whole batch, so that their number does not change the result.
        chosen = policy(features[rows]).sample(training.group, rng)[own]
        batch, seen = [questions[row] for row in rows[own]], features[rows[own]]
        trials = [
            (question, subset)
            for question, masks in zip(batch, chosen.tolist(), strict=True)
            for subset in ((), *map(policy.named, masks))
        ]
        marks, calls = outcomes.correct(trials).reshape(len(batch), -1), chosen.sum(dim=2).numpy()
        table = rewards.rewards(marks[:, 1:], marks[:, 0], calls, training.reward, training.cost)
        advantage = rewards.advantages(table, training.reward, training.cost)
        old, start = policy(seen).log_prob(chosen).detach(), reference(seen).log_prob(chosen)
        for _ in range(training.updates):
            new = policy(seen).log_prob(chosen)
            gains = objective(new, old, start, new.new_tensor(advantage), training)
            loss = -gains.sum() / (training.batch * training.group)
            loss.backward()
            grpo.sum_gradients(policy, accelerator)
            take_step(optimiser, loss.item(), step, training)
        history.append(Step(marks[:, 1:].mean(), calls.mean(), (~advantage.any(axis=1)).mean()))
    return policy, history
