"""The training loop: cross-entropy under a cosine schedule, and a sparsifier's steps."""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils import parametrize
from torch.optim.swa_utils import update_bn

from icml26 import UserError, log
from icml26.kernels import Array
from icml26.launching import accelerator_on
from icml26.settings import Settings
from unisparse.checkpoint import Checkpoint
from unisparse.encoding import Labelled
from unisparse.names import Method, Optimiser
from unisparse.networks import SpikingNetwork
from unisparse.sparsifier import sparsify

MOMENTUM = 0.9
USUAL_RATES = {"sgd": 0.5, "adam": 0.01}  # for a few epochs; the paper has SGD at 0.1 for 300
CALIBRATION_SAMPLES = 512
STATISTICS_BATCHES = 16
CALIBRATIONS = (0.6, 0.78, 0.9)  # as shares of the run


class Recipe(Settings):
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 32
    """Over all processes together."""
    optimiser: Optimiser = "sgd"
    learning_rate: PositiveFloat | None = None
    clip: NonNegativeFloat = 2.0
    """The largest norm of the gradient, or 0 for no limit, as in the paper.

    Batch norm multiplies the gradient of a channel that pruning has emptied by 1/√ε, about 300.
    """
    augment: bool = False

    def new_optimiser(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        rate = self.learning_rate or USUAL_RATES[self.optimiser]
        if self.optimiser == "sgd":
            return torch.optim.SGD(network.parameters(), rate, MOMENTUM, foreach=True)
        return torch.optim.Adam(network.parameters(), rate, foreach=True)


class Sparsity(Settings):
    """The arguments of `sparsify`."""

    method: Method = "joint"
    target_sops: PositiveFloat | None = None
    strength: NonNegativeFloat | None = None
    balance: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _has_one_goal(self) -> Self:
        goals = (self.target_sops is not None) + (self.strength is not None)
        if goals + (self.method == "dense") != 1:
            raise ValueError("give one of --target-sops, --strength and --method dense")
        return self


@dataclass(frozen=True)
class Epoch:
    """Means over the epoch's training batches."""

    loss: float
    sops: float
    strength: float


def task_loss(logits: Tensor, targets: Tensor, per_step: bool) -> Tensor:
    """Cross-entropy of the time-averaged logits (T, B, classes), or its mean over the steps."""
    if per_step:
        return cross_entropy(logits.flatten(0, 1), targets.repeat(len(logits)))
    return cross_entropy(logits.mean(0), targets)


def train(
    network: SpikingNetwork,
    samples: Labelled,
    held_out: Labelled,
    recipe: Recipe,
    sparsity: Sparsity,
    seed: int,
    device: str,
    checkpoint: Checkpoint | None = None,
) -> list[Epoch]:
    """Train in place. Under `accelerate launch`, each process takes its share of every batch."""
    accelerator = accelerator_on(device)
    processes, rank = accelerator.num_processes, accelerator.process_index
    # Batches of equal size, because a short last one would upset batch norm and the steering.
    batches = max(1, round(len(samples) / recipe.batch_size))
    if len(samples) // batches < 2 * processes:
        raise UserError(f"batch norm needs batches of at least {2 * processes} samples")
    total = recipe.epochs * batches
    network.to(accelerator.device)
    sparsifier = sparsify(network, network.wiring(), total_steps=total, **sparsity.model_dump())
    optimiser = recipe.new_optimiser(network)
    history = (
        [Epoch(**at) for at in checkpoint.restore(sparsifier, optimiser)] if checkpoint else []
    )
    if history:
        log.info(f"resuming after epoch {len(history)} of {recipe.epochs}")
    model = accelerator.prepare_model(network).train()
    calibrations = {round(share * total) for share in CALIBRATIONS if sparsifier.steering}
    probe = held_out.spread(CALIBRATION_SAMPLES)

    def shuffled(epoch: int) -> tuple[list[Array], np.random.Generator | None]:
        random = np.random.default_rng([seed, epoch])
        order = np.array_split(random.permutation(len(samples)), batches)
        return order, random if recipe.augment else None

    def refresh_statistics() -> None:
        """On the same batches every time, so that calibration sees the final statistics' error."""
        order, augment = shuffled(0)
        inputs = (samples.batch(rows, augment) for rows in order[:STATISTICS_BATCHES])
        update_bn(inputs, network, accelerator.device)

    def learn(inputs: Tensor, targets: Tensor) -> float:
        with parametrize.cached():
            logits = model(inputs.to(accelerator.device))
        loss = task_loss(logits, targets.to(accelerator.device), per_step=not network.static)
        optimiser.zero_grad()
        accelerator.backward(loss + sparsifier.penalty())
        if recipe.clip:
            accelerator.clip_grad_norm_(network.parameters(), recipe.clip)
        optimiser.step()
        mean_loss = float(accelerator.reduce(loss.detach(), "mean"))
        if not math.isfinite(mean_loss):
            raise UserError(f"training diverged in epoch {epoch + 1}; lower the learning rate")
        sparsifier.step(optimiser)
        return mean_loss

    with log.progress("steps", total) as advance:
        advance(len(history) * batches)
        for epoch in range(len(history), recipe.epochs):
            totals, (order, augment) = np.zeros(3), shuffled(epoch)
            for step, rows in enumerate(order, epoch * batches):
                if step in calibrations:
                    refresh_statistics()
                    sparsifier.calibrate(probe.batches(recipe.batch_size, accelerator.device))
                cosine = (1 + math.cos(math.pi * step / total)) / 2
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * cosine
                inputs = samples.batch(rows, augment)
                targets = torch.from_numpy(samples.targets[rows])
                loss = learn(inputs[rank::processes], targets[rank::processes])
                totals += loss, sparsifier.sops, sparsifier.strength
                advance(1)
            history.append(Epoch(*(totals / batches).tolist()))
            if checkpoint and accelerator.is_main_process:
                checkpoint.save(sparsifier, optimiser, [asdict(at) for at in history])
    sparsifier.finish()
    refresh_statistics()
    return history
