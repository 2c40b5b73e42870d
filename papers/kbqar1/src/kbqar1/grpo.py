"""Multi-turn Group Relative Policy Optimisation."""

import time
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from accelerate import Accelerator
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from icml26 import log
from icml26.checkpoints import TuningCheckpoint
from icml26.grpo import advantages, clipped_gain, sum_gradients
from icml26.launching import rows_of
from icml26.llm import Sampling
from icml26.optimisation import Schedule, adamw, take_step
from icml26.settings import Settings
from kbqar1.episodes import Episode, Rules, Task
from kbqar1.gate import Gate
from kbqar1.policy import Policy, Transcript
from kbqar1.rewards import FORMAT_WEIGHT, answer_f1, reward

CHECKPOINT_SECONDS = 60


class GrpoSettings(Settings):
    steps: NonNegativeInt = 32
    questions: PositiveInt = 64
    """A step, over all processes."""
    rollouts: int = Field(default=5, ge=2)
    updates: PositiveInt = 2
    """The mini-batches into which a step's rollouts are split."""
    at_once: PositiveInt = 64
    """Rollouts in one backward pass. Lower it if memory runs out."""
    rate: PositiveFloat = 1e-4
    clip_low: float = Field(default=0.2, gt=0, lt=1)
    clip_high: PositiveFloat = 0.28
    kl: NonNegativeFloat = 0.001
    top_p: float = Field(default=0.99, gt=0, le=1)
    format_weight: NonNegativeFloat = FORMAT_WEIGHT


def token_losses(
    new: Tensor, old: Tensor, reference: Tensor, advantage: Tensor, settings: GrpoSettings
) -> Tensor:
    """−min(ρA, clip(ρ, 1 − ε_low, 1 + ε_high)·A) + β·(e^d − d − 1), all of shape (tokens,).

    The first three are log-probabilities, ρ = exp(new − old), and d = reference − new.
    """
    gain = clipped_gain(new, old, advantage, settings.clip_low, settings.clip_high)
    drift = (reference - new).clamp(max=10)
    return settings.kl * (drift.exp() - drift - 1) - gain


def reinforce(
    policy: Policy,
    tasks: Sequence[Task],
    rules: Rules,
    settings: GrpoSettings,
    accelerator: Accelerator,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> list[dict[str, float]]:
    """Train in place, and return what each step measured."""
    total = max(1, settings.steps * settings.updates)
    schedule = Schedule(steps=total, rate=settings.rate, warm_up=0.3, cool_down=0.2, weight_decay=0)
    reference, optimiser, gate = policy.frozen(), adamw(policy, schedule), Gate(rules.gate)
    history: list[dict[str, float]] = []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(policy, optimiser) as notes:
            history = list(notes["history"])
    own, saved = rows_of(accelerator, settings.questions), time.monotonic()
    for step in log.track(range(len(history), settings.steps), "GRPO"):
        rng = np.random.default_rng([seed, step])
        chosen = rng.choice(len(tasks), settings.questions, replace=len(tasks) < settings.questions)
        episodes = [
            Episode.start(tasks[chosen[row]], rules, gate)
            for row in own
            for _ in range(settings.rollouts)
        ]
        sampling = Sampling(
            rules.turn_tokens, 1.0, settings.top_p, int(rng.integers(2**31)) + own[0]
        )
        transcripts = policy.play(episodes, sampling)
        rewards = np.array([reward(each, settings.format_weight) for each in episodes])
        scores = advantages(rewards.reshape(len(own), settings.rollouts))
        # A group with equal rewards has no gradient but the KL term's, and is left out.
        useful = [
            place for place in range(len(episodes)) if scores[place // settings.rollouts].any()
        ]
        batches = [
            _prepare(policy, reference, [(transcripts[p], scores.item(p)) for p in part], settings)
            for part in np.array_split(np.array(useful, int), settings.updates)
        ]
        for number, batch in enumerate(batches, step * settings.updates):
            if (loss := _accumulate(policy, batch, settings, accelerator)) is not None:
                take_step(optimiser, loss, number, schedule)
        measured = {
            "reward": float(rewards.mean()),
            "f1": fmean(map(answer_f1, episodes)),
            "turns": fmean(len(each.turns) for each in episodes),
            "equal_groups": 1 - len(useful) / len(episodes),
        }
        means = accelerator.reduce(
            torch.tensor([*measured.values()], device=accelerator.device), "mean"
        )
        history.append(dict(zip(measured, means.tolist(), strict=True)))
        if (step + 1) % max(1, settings.steps // 6) == 0:
            log.info(
                f"step {step + 1}: " + ", ".join(f"{k} {v:.2f}" for k, v in history[-1].items())
            )
        if (
            checkpoint
            and accelerator.is_main_process
            and time.monotonic() - saved > CHECKPOINT_SECONDS
        ):
            checkpoint.save(policy, optimiser, history=history)
            saved = time.monotonic()
    return history


Chunk = tuple[list[Transcript], Tensor, Tensor, Tensor]
"""Transcripts, and for each of their own tokens: log π_old, log π_ref and the advantage."""


@torch.no_grad()
def _prepare(
    policy: Policy,
    reference: Policy,
    rollouts: list[tuple[Transcript, float]],
    settings: GrpoSettings,
) -> list[Chunk]:
    chunks, ordered = [], sorted(rollouts, key=lambda rollout: len(rollout[0].tokens))
    for first in range(0, len(ordered), settings.at_once):
        part = ordered[first : first + settings.at_once]
        batch = [transcript for transcript, _ in part]
        old = policy(batch)
        spread = old.new_tensor([score for each, score in part for _ in range(sum(each.own))])
        chunks.append((batch, old, reference(batch) if settings.kl else old, spread))
    return chunks


def _accumulate(
    policy: Policy, chunks: Sequence[Chunk], settings: GrpoSettings, accelerator: Accelerator
) -> float | None:
    """Leaves the gradient of the mean over all processes' tokens. None if there are no tokens."""
    own = torch.tensor(float(sum(len(old) for _, old, _, _ in chunks)), device=accelerator.device)
    if not (count := accelerator.reduce(own, "sum").item()):
        return None
    total = 0.0
    for batch, old, reference, advantage in chunks:
        loss = token_losses(policy(batch), old, reference, advantage, settings).sum() / count
        loss.backward()
        total += loss.item()
    sum_gradients(policy, accelerator)
    return total
