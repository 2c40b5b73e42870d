"""The paper's bounds and limits, against closed forms and a max-plus neuron written out here."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from ultralif import State, UltraDLIF, UltraLIF
from ultralif.neurons import log_sum_exp

TEMPERATURES = st.floats(1e-3, 20)
THRESHOLD = 0.5


def double(values):
    return torch.tensor(values, dtype=torch.float64)


def paper_neuron(kind, eps, **options):
    return kind(definition="paper", eps=eps, learn_eps=False, **options).double()


def max_plus(kind, currents):
    """The ε = 0 neuron. Returns U and the spikes, each (T, B, N)."""
    membrane, charges = np.zeros_like(currents[0]), []
    for current in currents:
        if kind is UltraLIF:
            charged = np.maximum(membrane + math.log(0.9), current)
        else:
            charged = (
                np.max([np.roll(membrane, shift, 1) for shift in (-1, 0, 1)], axis=0) + current
            )
        membrane = np.where(charged >= THRESHOLD, 0, charged)
        charges.append(charged)
    return np.array(charges), np.array(charges) >= THRESHOLD


def membranes(layer, currents):
    state, trajectory = None, []
    for current in double(currents):
        _, state = layer.step(current, state)
        trajectory.append(state.membrane.numpy())
    return np.array(trajectory)


@given(st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=5), TEMPERATURES)
def test_log_sum_exp_lies_within_eps_log_n_of_the_maximum(values, eps):
    result = log_sum_exp(*double(values), eps=eps).item()
    assert result == pytest.approx(eps * logsumexp(np.array(values) / eps), abs=1e-9)
    assert max(values) - 1e-9 <= result <= max(values) + eps * math.log(len(values)) + 1e-9


def test_equal_terms_reach_the_upper_bound():
    assert log_sum_exp(*double([2, 2, 2]), eps=0.5).item() == pytest.approx(2 + 0.5 * math.log(3))


@given(st.floats(-10, 10), TEMPERATURES)
def test_a_soft_spike_is_exponentially_close_to_the_step(current, eps):
    spike, _ = paper_neuron(UltraLIF, eps).step(double([[current]]))
    excess = eps * np.logaddexp(math.log(0.9) / eps, current / eps) - THRESHOLD
    assert abs(spike.item() - (excess >= 0)) <= math.exp(-abs(excess) / eps) + 1e-6


@pytest.mark.parametrize(("kind", "terms"), [(UltraLIF, 2), (UltraDLIF, 3)])
@pytest.mark.parametrize("eps", [1e-3, 3e-3])
def test_away_from_the_threshold_the_error_grows_at_most_as_t_eps_log_n(kind, terms, eps):
    currents = np.random.default_rng(0).normal(0.1, 0.5, size=(12, 3000, 3))
    charged, fired = max_plus(kind, currents)
    away = (np.abs(charged - THRESHOLD) > 0.12).all(axis=(0, 2))
    assert away.sum() > 3
    assert fired[:, away].any()
    exact = np.where(fired, 0, charged)[:, away]
    errors = np.abs(membranes(paper_neuron(kind, eps), currents[:, away]) - exact).max(axis=(1, 2))
    bound = np.arange(1, 13) * eps * math.log(terms)
    assert (errors <= bound * (1 + 1e-6)).all()


def test_the_trajectory_bound_is_tight_on_a_resting_ring():
    trajectory = membranes(paper_neuron(UltraDLIF, 1e-3), np.zeros((20, 1, 5)))[:, 0, 0]
    assert trajectory == pytest.approx(np.arange(1, 21) * 1e-3 * math.log(3), rel=1e-6)


def test_at_the_threshold_the_bound_fails_for_every_eps():
    """Half a spike resets half of the membrane, where the max-plus neuron resets all of it."""
    (((left,),),) = membranes(paper_neuron(UltraLIF, 1e-4), np.full((1, 1, 1), THRESHOLD))
    assert left == pytest.approx(THRESHOLD / 2)


@pytest.mark.parametrize("kind", [UltraLIF, UltraDLIF])
def test_spikes_converge_to_the_max_plus_neurons(kind):
    currents = np.random.default_rng(1).normal(0.1, 0.5, size=(20, 16, 32))
    fired = max_plus(kind, currents)[1]
    errors = [
        np.abs(paper_neuron(kind, eps)(double(currents)).numpy() - fired).mean()
        for eps in (1, 0.1, 1e-2, 1e-3, 1e-4, 1e-8)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 0.1
    assert errors[-1] < 1e-9


@pytest.mark.parametrize("eps", [0.1, 1, 5])
@pytest.mark.parametrize("fused", [True, False])
def test_the_spike_gradient_is_positive_and_at_most_a_quarter_over_eps(eps, fused):
    # The paper's UltraDLIF adds I to U, so at one step ∂s/∂I is ∂s/∂U.
    currents = (eps * torch.linspace(-20, 20, 4001).double()).view(1, 1, -1).requires_grad_()
    paper_neuron(UltraDLIF, eps, fused=fused)(currents).sum().backward()
    assert currents.grad.min() > 0
    assert currents.grad.max() <= (1 + 1e-6) / (4 * eps)
    assert currents.grad.max() == pytest.approx(1 / (4 * eps), rel=1e-3)


def test_weak_inputs_never_add_up_in_the_limit():
    assert paper_neuron(UltraLIF, 1e-3)(torch.full((50, 1, 1), 0.4).double()).max() < 1e-9


def test_the_codes_ultralif_cannot_be_silent():
    spike, _ = UltraLIF().step(torch.full((1, 1), -1e4), State(torch.zeros(1, 1)))
    assert spike.item() == pytest.approx(0.9 / 1.9)
