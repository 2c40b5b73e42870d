"""Supervised fine-tuning and direct preference optimisation of a policy."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import logsigmoid

from dualreform.policy import Example, Policy
from icml26 import log
from icml26.optimisation import Schedule, adamw, take_step
from icml26.settings import Settings

SORTED_BATCHES = 8  # examples are sorted by length in stretches of so many batches, to pad less


class Pass(Settings):
    rate: PositiveFloat
    epochs: PositiveInt = 1
    batch: PositiveInt = 8
    """Turns a step, in each process."""


def dpo_loss(policy: Tensor, reference: Tensor, beta: float) -> Tensor:
    """mean −log σ(β [log π(w)/π_ref(w) − log π(l)/π_ref(l)]).

    Both are log-probabilities of shape (2·pairs,), in the order w, l, w, l and so on.
    """
    ratios = policy - reference
    return -logsigmoid(beta * (ratios[0::2] - ratios[1::2])).mean()


def sft(
    policy: Policy, examples: Sequence[Example], settings: Pass, accelerator: Accelerator, seed: int
) -> float:
    """Minimise −log π(reply | prompt) a token. Returns the mean loss."""
    batches = _batches(examples, settings, accelerator, seed)

    def loss(module: Any, step: int) -> Tensor:
        return -module(batches[step]).sum() / sum(len(each.replies[0]) for each in batches[step])

    return _descend(policy, loss, len(batches), settings.rate, accelerator, "SFT")


def dpo(
    policy: Policy,
    examples: Sequence[Example],
    settings: Pass,
    beta: float,
    accelerator: Accelerator,
    seed: int,
) -> float:
    """Replies alternate between winner and loser, and π_ref is the policy as it comes in.

    Returns the mean loss, which starts at log 2.
    """
    batches = _batches(examples, settings, accelerator, seed)
    with torch.no_grad(), accelerator.autocast():
        references = [policy(batch) for batch in log.track(batches, "reference")]

    def loss(module: Any, step: int) -> Tensor:
        return dpo_loss(module(batches[step]), references[step], beta)

    return _descend(policy, loss, len(batches), settings.rate, accelerator, "DPO")


def _batches(
    examples: Sequence[Example], settings: Pass, accelerator: Accelerator, seed: int
) -> list[list[Example]]:
    """This process's. Wrapping round gives every process as many as the others."""
    shuffler, size, batches = random.Random(seed), settings.batch, []
    for _ in range(settings.epochs):
        order, epoch = shuffler.sample(examples, len(examples)), []
        for first in range(0, len(order), SORTED_BATCHES * size):
            stretch = order[first : first + SORTED_BATCHES * size]
            stretch.sort(key=lambda example: len(example.prompt))
            epoch += [stretch[start : start + size] for start in range(0, len(stretch), size)]
        batches += shuffler.sample(epoch, len(epoch))
    count, own = accelerator.num_processes, accelerator.process_index
    steps = math.ceil(len(batches) / count)
    return [batches[(step * count + own) % len(batches)] for step in range(steps)]


def _descend(
    policy: Policy,
    loss: Callable[[Any, int], Tensor],
    steps: int,
    rate: float,
    accelerator: Accelerator,
    name: str,
) -> float:
    schedule = Schedule(steps=steps, rate=rate, warm_up=0.1, cool_down=0.9, weight_decay=0)
    optimiser, module, losses = adamw(policy, schedule), accelerator.prepare(policy), []
    for step in log.track(range(steps), name):
        value = loss(module, step)
        accelerator.backward(value)
        losses.append(value.item())
        take_step(optimiser, losses[-1], step, schedule)
    accelerator.free_memory()
    return fmean(losses)
