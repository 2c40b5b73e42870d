"""Every neuron learns real digits, and the costs that we report are the ones that occur."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from ultralif import Classifier
from ultralif.classifier import TrainingData
from ultralif.datasets import open_data
from ultralif.encoding import Encoding, Inputs
from ultralif.evaluation import evaluate, respond
from ultralif.names import Neuron
from ultralif.network import Architecture, SpikingNetwork, parameter_count
from ultralif.training import Recipe

QUICK = Recipe(epochs=5, learning_rate=0.01)


@pytest.fixture(scope="module")
def digits():
    return TrainingData.prepare(open_data("mnist-5k").limited("train", 1000), steps=3)


def fit(data, recipe=QUICK, seed=0, **architecture):
    classifier = Classifier.fit(data, Architecture(**architecture), recipe, seed, "cpu")
    return classifier, classifier.score(data.splits["validation"])


@pytest.mark.parametrize("neuron", list(Neuron))
@pytest.mark.parametrize("definition", ["code", "paper"])
def test_every_neuron_learns_and_so_does_each_of_its_parameters(digits, neuron, definition):
    classifier, scores = fit(digits, neuron=neuron, definition=definition)
    assert scores.soft.accuracy > 0.7
    untrained = dict(classifier.config.architecture.new_layer().named_parameters())
    for name, parameter in classifier.network.neurons[0].named_parameters():
        assert abs(parameter - untrained[name]) > 1e-3, name


@pytest.mark.parametrize("hard", [False, True])
def test_a_deep_convolutional_network_learns(digits, hard):
    _, scores = fit(digits, Recipe(epochs=15), conv=(8, 16), hard=hard)
    assert scores.soft.accuracy > 0.7
    assert (scores.soft == scores.hard) == hard


def test_the_penalty_lowers_the_spike_rate(digits):
    plain, sparse = (fit(digits, QUICK.model_copy(update={"sparsity": s}))[1] for s in (0, 1))
    assert sparse.soft.spike_rate < 0.7 * plain.soft.spike_rate
    assert sparse.hard.hidden_operations < 0.7 * plain.hard.hidden_operations


def test_the_seed_decides_everything_and_the_test_split_nothing(digits):
    blind = replace(digits, splits={k: v for k, v in digits.splits.items() if k != "test"})
    first, again, other = (fit(d, seed=s)[0] for d, s in ((digits, 1), (blind, 1), (digits, 2)))
    assert first.history == again.history != other.history


def test_operations_are_a_brute_force_count():
    torch.manual_seed(0)
    counts = np.random.default_rng(0).integers(3, size=(2, 3, 2, 7, 6), dtype=np.uint8)
    architecture = Architecture(neuron="lif", conv=(3, 4), hidden=(5,))
    network = SpikingNetwork(architecture, (2, 7, 6), classes=10)
    for parameter in network.synapses.parameters():
        parameter.data *= 3  # so that every layer fires
    inputs = Inputs(Encoding(kind="events", steps=2, shape=(2, 7, 6)), counts)
    scores = evaluate(network, inputs, np.zeros(3, np.int64)).hard
    spikes = respond(network, torch.from_numpy(counts), hard=True).spikes
    assert all(layer.any() for layer in spikes)

    def through_convolution(signal, out_channels):
        height, width = signal.shape[-2:]
        windows = itertools.product(range(0, height, 2), range(0, width, 2))
        return out_channels * sum(
            float(signal[..., max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].sum())
            for y, x in windows
        )

    hidden = through_convolution(spikes[0], 4) + 5 * spikes[1].sum() + 10 * spikes[2].sum()
    assert scores.input_operations == pytest.approx(through_convolution(counts, 3) / 3)
    assert scores.hidden_operations == pytest.approx(hidden.item() / 3)
    assert scores.energy_nj == pytest.approx(0.9e-3 * (scores.input_operations + hidden.item() / 3))
    assert scores.relative_energy == pytest.approx(
        2 * torch.cat([s.ravel() for s in spikes]).mean()
    )


def test_the_parameter_count():
    architecture = Architecture(neuron="ultraplif")
    assert parameter_count(architecture, (1, 28, 28), 10) == 785 * 64 + 65 * 10 + 2


def test_currents_cost_a_multiplication_at_every_input_synapse():
    network = SpikingNetwork(Architecture(hidden=(5,)), (1, 1, 4), classes=2)
    inputs = Inputs(
        Encoding(kind="features", steps=3, shape=(1, 1, 4), mean=[0] * 4, std=[1] * 4),
        np.ones((1, 2, 1, 1, 4), "f"),
    )
    scores = evaluate(network, inputs, np.zeros(2, np.int64)).hard
    assert scores.energy_nj == pytest.approx(
        1e-3 * (4.6 * 3 * 4 * 5 + 0.9 * scores.hidden_operations)
    )
