"""Multi-objective online DPO: sample, rank, and learn from the best against the worst."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from icml26.checkpoints import CheckpointFile
from icml26.fitting import Course, fit
from swansphere.generator import Conditions, Draws
from swansphere.rewards import Rewards
from swansphere.training import Teacher

SMALLEST_GAP = 1e-6
INPUTS_AT_ONCE = 16


class DpoCourse(Course):
    """`steps` is for each round."""

    rounds: NonNegativeInt = 3
    inputs: PositiveInt = 64
    candidates: int = Field(default=8, ge=2)
    beta: PositiveFloat = 100


class Pairs(NamedTuple):
    winners: Tensor
    losers: Tensor
    conditions: Conditions


def dpo_loss(win: Tensor, lose: Tensor, old_win: Tensor, old_lose: Tensor, beta: float) -> Tensor:
    """softplus(−β·[(ℓ_lose − ℓ_lose,ref) − (ℓ_win − ℓ_win,ref)]) + ℓ_win, of flow losses (B,)."""
    return (functional.softplus(-beta * ((lose - old_lose) - (win - old_win))) + win).mean()


def draw_pairs(
    teacher: Teacher, rewards: Rewards, course: DpoCourse, rows: int, rng: np.random.Generator
) -> Pairs:
    model, group = teacher.model, course.candidates
    truth, conditions = teacher.batch(rng, rows, prompted=True)
    chance = torch.Generator().manual_seed(int(rng.integers(2**62)))
    # The loss pulls toward the winners, so guided ones would build guidance in a second time.
    unguided = model.design.sampling.model_copy(update={"guidance": 1})
    sounds = model.generator.generate(conditions.repeated(group), unguided, chance)
    true = truth.repeat_interleave(group, 0).cpu().numpy()
    scores = rewards.ranked(sounds.cpu().numpy(), true, group)
    kept = np.flatnonzero(np.ptp(scores, axis=1) > SMALLEST_GAP)
    winners, losers = (
        sounds[kept * group + pick(scores[kept], 1)] for pick in (np.argmax, np.argmin)
    )
    return Pairs(winners, losers, Conditions(*(each[kept] for each in conditions)))


def train_dpo(
    teacher: Teacher,
    course: DpoCourse,
    seed: int = 0,
    checkpoints: Callable[[str], CheckpointFile | None] = lambda name: None,
) -> list[float]:
    """Each round samples from the model as it then is. The reference stays the first model."""
    generator, losses = teacher.model.generator, []
    reference, rewards = copy.deepcopy(generator), Rewards(teacher.model, teacher.clips)
    for round in range(course.rounds):
        chance = np.random.default_rng([seed, 2, round])
        sizes = np.diff([*range(0, course.inputs, INPUTS_AT_ONCE), course.inputs])
        drawn = (draw_pairs(teacher, rewards, course, size, chance) for size in sizes)
        if not (groups := [pairs for pairs in drawn if len(pairs.winners)]):
            break

        def loss(rng: np.random.Generator, rows: int, groups: list[Pairs] = groups) -> Tensor:
            pairs = groups[rng.integers(len(groups))]
            chosen = rng.choice(len(pairs.winners), rows, replace=rows > len(pairs.winners))
            both = torch.stack([pairs.winners[chosen], pairs.losers[chosen]], 1).flatten(0, 1)
            conditions = Conditions(*(each[chosen] for each in pairs.conditions)).repeated(2)
            draws = teacher.draws(both[::2], rng)
            shared = Draws(*(each.repeat_interleave(2, 0) for each in draws))
            with torch.no_grad():
                old = reference.flow_loss(both, conditions, shared)
            new = generator.flow_loss(both, conditions, shared)
            return dpo_loss(new[::2], new[1::2], old[::2], old[1::2], course.beta)

        name = f"DPO-{round + 1}"
        losses += fit(generator, loss, course, name, (seed, 3, round), checkpoints(name))
    return losses
