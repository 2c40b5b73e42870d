"""Accuracy, spikes and energy, with soft spikes as trained and with the hard spikes of a chip."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ultralif.encoding import Inputs
from ultralif.layer import hard_spikes
from ultralif.network import Activity, Convolution, Dense, SpikingNetwork

ACCUMULATE_PJ, MULTIPLY_ACCUMULATE_PJ = 0.9, 4.6  # at 45 nm, as in the paper
BATCH_SIZE = 256


@dataclass(frozen=True)
class Scores:
    """Means per sample. A soft spike counts as that fraction of an event, as in the paper."""

    accuracy: float
    spike_rate: float
    relative_energy: float
    """T·s̄, the paper's measure. It leaves out the input layer."""
    input_operations: float
    hidden_operations: float
    """Each spike costs one operation for every synapse that it reaches."""
    energy_nj: float
    """Both kinds of operation, at 0.9 pJ; at 4.6 pJ for inputs that are currents, not spikes."""


@dataclass(frozen=True)
class Evaluation:
    samples: int
    soft: Scores
    hard: Scores


@torch.no_grad()
def respond(network: SpikingNetwork, spikes: Tensor, hard: bool) -> Activity:
    with hard_spikes(network) if hard else nullcontext():
        return network(spikes)


def evaluate(
    network: SpikingNetwork, inputs: Inputs, targets: NDArray[np.int64], seed: int = 0
) -> Evaluation:
    """Soft and hard spikes meet the same input spikes."""
    device = next(network.parameters()).device
    random = np.random.Generator(np.random.SFC64([seed, 1]))  # not the stream that trained it
    totals, input_operations = np.zeros((2, 3)), 0.0
    for rows in np.split(np.arange(len(inputs)), range(BATCH_SIZE, len(inputs), BATCH_SIZE)):
        spikes = inputs.batch(rows, random, device)
        events = torch.ones_like(spikes) if spikes.is_floating_point() else spikes
        input_operations += _operations(network, [events])
        for total, hard in zip(totals, (False, True), strict=True):
            activity = respond(network, spikes, hard)
            total += (
                np.sum(activity.logits.argmax(1).cpu().numpy() == targets[rows]),
                activity.spike_rate().item() * len(rows),
                _operations(network, activity.spikes, first=1),
            )
    input_operations /= len(inputs)
    input_pj = MULTIPLY_ACCUMULATE_PJ if spikes.is_floating_point() else ACCUMULATE_PJ
    soft, hard_scores = (
        Scores(
            accuracy=accuracy,
            spike_rate=rate,
            relative_energy=inputs.encoding.steps * rate,
            input_operations=input_operations,
            hidden_operations=hidden,
            energy_nj=(input_pj * input_operations + ACCUMULATE_PJ * hidden) / 1000,
        )
        for accuracy, rate, hidden in (totals / len(inputs)).tolist()
    )
    return Evaluation(len(inputs), soft, hard_scores)


def _operations(network: SpikingNetwork, signals: list[Tensor], first: int = 0) -> float:
    """The operations that `signals` (each T, B, ...) cause in the synapses from `first` on."""
    total = 0.0
    for synapses, signal in zip(list(network.synapses)[first:], signals, strict=False):
        assert isinstance(synapses, Convolution | Dense)
        counts = signal.sum(dim=(0, 1), dtype=torch.float32)
        total += (counts * synapses.fan_out(signal[0])).sum().item()
    return total
