"""The training loop: cross-entropy + λ·s̄, under Adam with a cosine schedule."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from icml26 import UserError, log
from icml26.launching import accelerator_on
from icml26.settings import Settings
from ultralif.encoding import Inputs
from ultralif.network import SpikingNetwork


class Recipe(Settings):
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 128
    """Over all processes together."""
    learning_rate: PositiveFloat = 3e-3
    sparsity: NonNegativeFloat = 0.0
    """λ, the weight of the mean spike value in the loss."""
    augment: bool = False
    """Pad images by 4, crop them back at random, and flip half of them."""


@dataclass(frozen=True)
class Epoch:
    loss: float
    spike_rate: float
    eps: list[float]


def train(
    network: SpikingNetwork,
    inputs: Inputs,
    targets: NDArray[np.int64],
    recipe: Recipe,
    seed: int,
    device: str,
) -> list[Epoch]:
    """Train in place. Under `accelerate launch`, each process takes its share of every batch."""
    accelerator = accelerator_on(device)
    processes, rank = accelerator.num_processes, accelerator.process_index
    model = accelerator.prepare_model(network)
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs)
    random = np.random.Generator(np.random.SFC64(seed))
    labels = torch.from_numpy(targets).to(accelerator.device)
    history = []
    for epoch in log.track(range(1, recipe.epochs + 1), "epochs"):
        totals = torch.zeros(2, device=accelerator.device)
        order = random.permutation(len(inputs))
        for rows in np.split(order, range(recipe.batch_size, len(order), recipe.batch_size)):
            # Every process draws the whole batch's spikes, so that their number changes nothing.
            spikes = inputs.batch(rows, random, accelerator.device, recipe.augment)
            share = len(rows[rank::processes]) / len(rows)
            mine = slice(rank, None, processes) if share else slice(1)  # all must join the sync
            activity = model(spikes[:, mine])
            rate = activity.spike_rate()
            loss = torch.nn.functional.cross_entropy(activity.logits, labels[rows[mine]])
            if recipe.sparsity:
                loss = loss + recipe.sparsity * rate
            optimiser.zero_grad()
            accelerator.backward(loss * (share * processes))
            optimiser.step()
            totals += torch.stack([loss, rate]).detach() * (share * len(rows))
        schedule.step()
        mean_loss, mean_rate = (accelerator.reduce(totals, "sum") / len(inputs)).tolist()
        if not math.isfinite(mean_loss):
            raise UserError(f"training diverged in epoch {epoch}; lower the learning rate")
        history.append(Epoch(mean_loss, mean_rate, network.temperatures()))
    return history
