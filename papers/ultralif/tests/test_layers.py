import copy
import math

import numpy as np
import pytest
import snntorch
import snntorch.surrogate
import torch
from scipy.special import expit, logsumexp
from torch import nn

import ultralif
from ultralif import LIF, State, TimeDistributed, UltraDLIF, UltraLIF, UltraPLIF, hard_spikes
from ultralif.names import Neuron
from ultralif.network import LAYERS

every_neuron = pytest.mark.parametrize("neuron", list(Neuron))
both_definitions = pytest.mark.parametrize("definition", ["code", "paper"])


def randn(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def by_the_equations(neuron, definition, currents):
    """The equations at their initial values, one neuron at a time. `currents` is (T, N)."""
    code, size = definition == "code", currents.shape[1]
    v, b, spikes = np.zeros(size), np.zeros(size), np.zeros_like(currents)

    def ring(values):
        return np.array(
            [logsumexp([values[(i + d) % size] for d in (-1, 0, 1)]) for i in range(size)]
        )

    for t, i in enumerate(currents):
        if neuron in ("ultralif", "ultraplif"):
            u = np.log(0.9 * np.exp(v) + np.exp(i))
            s = expit(u if code else u - 0.5)
        elif neuron.is_ultra and code:
            u = (expit(0.9) if neuron == "ultradplif" else 0.9) * v + i
            s = expit(ring(u))
        elif neuron.is_ultra:
            u = ring(v) + i + (math.log(0.9) if neuron == "ultradplif" else 0)
            s = expit(u - 0.5)
        elif neuron == "sigmalif":
            u = 0.9 * v + i
            s = expit(u)
        else:
            u = (expit(0.9) if neuron in ("plif", "fullplif", "dspike+") else 0.9) * v + i
            theta = {"fullplif": expit(0.5), "adalif": 0.5 + 0.1 * b}.get(neuron, 0.5)
            s = expit(10 * (u - theta))
            if neuron.startswith("dspike"):
                k = math.log1p(math.exp(4))
                s = (np.tanh(k * (u / (2 * theta) - 0.5)) + np.tanh(k / 2)) / (2 * np.tanh(k / 2))
            s = s.clip(0, 1) if code else (u >= theta) * 1.0
        v, b, spikes[t] = u * (1 - s), 0.9 * b + 0.1 * s, s
    return spikes


@every_neuron
@both_definitions
def test_each_neuron_follows_its_equations(neuron, definition):
    currents = randn(30, 1, 7) * 0.5 + 0.2
    spikes = LAYERS[neuron](definition=definition).double()(currents).detach()
    expected = by_the_equations(neuron, definition, currents[:, 0].numpy())
    np.testing.assert_allclose(spikes[:, 0], expected, atol=1e-5)


def test_lif_fires_as_snntorchs_and_has_its_gradient():
    surrogate = snntorch.surrogate.sigmoid(slope=10)
    peer = snntorch.Leaky(beta=0.9, threshold=0.5, reset_mechanism="zero", spike_grad=surrogate)
    currents = (randn(40, 8, 16) * 0.4 + 0.1).float().requires_grad_()
    membrane, theirs = torch.zeros(8, 16), []
    for current in currents:
        spike, membrane = peer(current, membrane)
        theirs.append(spike)
    ours = LIF(definition="paper")(currents)
    assert 0.1 < ours.mean() < 0.5
    assert torch.equal(ours, torch.stack(theirs))
    # snnTorch detaches the reset and the paper does not, so only a step's own gradient compares.
    grads = [torch.autograd.grad(last.sum(), currents)[0][-1] for last in (ours[-1], theirs[-1])]
    torch.testing.assert_close(*grads)


@every_neuron
@both_definitions
def test_a_sequence_is_its_steps_and_can_be_cut_anywhere(neuron, definition):
    layer, currents = LAYERS[neuron](definition=definition).double(), randn(9, 2, 4, 3, 3)
    whole, last = layer.scan(currents)
    first, state = layer.scan(currents[:4])
    middle, state = layer.step(currents[4], state.detach())
    rest, state = layer.scan(currents[5:], state)
    torch.testing.assert_close(torch.cat([first, middle[None], rest]), whole)
    torch.testing.assert_close(state.membrane, last.membrane)


@every_neuron
def test_a_layer_drops_into_a_convolutional_model_and_keeps_no_state(neuron):
    model = nn.Sequential(
        TimeDistributed(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4)),
        LAYERS[neuron](),
        nn.Flatten(2),
        nn.Linear(4 * 4 * 4, 2),
    )
    images, outputs = randn(3, 5, 1, 6, 6).float(), []
    for _ in range(2):  # stale state would break the second backward pass
        outputs.append(model(images))
        outputs[-1].square().sum().backward()
    assert torch.equal(*outputs)
    assert torch.equal(copy.deepcopy(model)(images), outputs[0])
    assert all(parameter.grad.abs().sum() > 0 for parameter in model[1].parameters())


@every_neuron
def test_hard_spikes_are_binary_and_temporary(neuron):
    layer, currents = LAYERS[neuron]().double(), randn(5, 4, 16) * 2 - 1
    soft = layer(currents)
    with hard_spikes(nn.Sequential(layer)):
        hard = layer(currents)
    assert hard.unique().tolist() == [0, 1]
    assert torch.equal(hard[0] == 1, soft[0] >= 0.5)
    assert torch.equal(layer(currents), soft)


@pytest.mark.parametrize("neuron", [neuron for neuron in Neuron if neuron.is_ultra])
@both_definitions
def test_the_balancing_current_gives_half_a_spike(neuron, definition):
    layer = LAYERS[neuron](definition=definition, eps=0.7)
    spikes, _ = layer.step(torch.full((1, 4), layer.balancing_current()))
    torch.testing.assert_close(spikes, torch.full((1, 4), 0.5))


def test_neighbours_lie_along_the_ring_axis_and_wrap():
    currents = torch.zeros(1, 1, 6, 5)
    currents[0, 0, 0, 2] = 5
    for ring_dim, expected in ((1, [[0, 2], [1, 2], [5, 2]]), (-1, [[0, 1], [0, 2], [0, 3]])):
        spikes = UltraDLIF(ring_dim=ring_dim)(currents)[0, 0]
        assert (spikes > 0.9).nonzero().tolist() == expected


def test_a_learned_eps_is_clamped_and_a_fixed_one_is_no_parameter():
    layer = UltraLIF()
    for log_eps, expected in ((-9, 0.1), (9, 20)):
        layer.log_eps.data.fill_(log_eps)
        assert layer.eps.item() == pytest.approx(expected)
    assert list(UltraLIF(eps=0.01, learn_eps=False).parameters()) == []


def test_other_precisions_and_tracing_take_the_plain_loop():
    layer, currents = UltraPLIF(), randn(4, 2, 8).float()
    expected = layer(currents)
    torch.testing.assert_close(layer(currents.bfloat16()).float(), expected, atol=0.03, rtol=0)
    torch.testing.assert_close(torch.export.export(layer, (currents,)).module()(currents), expected)
    assert layer.to("meta")(currents.to("meta")).shape == expected.shape


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: UltraLIF(definition="authors"), "definition"),
        (lambda: UltraLIF(eps=0.01), "learned ε"),
        (lambda: UltraLIF(tau=0), "τ"),
        (lambda: UltraDLIF()(torch.zeros(4, 8)), "time axis missing"),
        (lambda: LIF()(torch.zeros(0, 4, 8)), "expected a sequence"),
        (lambda: UltraLIF().scan(torch.zeros(2, 4, 8), State(torch.zeros(3, 8))), "the state is"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_weights_do_not_load_into_a_neuron_that_would_misread_them():
    with pytest.raises(RuntimeError, match="leak"):
        UltraPLIF().load_state_dict(UltraPLIF(definition="paper").state_dict())


def test_lif_with_a_slope_of_one_is_the_papers_ultradlif_at_one_step():
    currents = randn(1, 4, 8).float()
    gentle = LIF(slope=1, threshold=0.5 - math.log(3))
    torch.testing.assert_close(gentle(currents), UltraDLIF(definition="paper")(currents))


def test_every_exported_name_exists():
    assert all(getattr(ultralif, name).__name__ == name for name in ultralif.__all__)
