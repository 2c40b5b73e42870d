import numpy as np
import pytest
import tensorly
from hypothesis import given
from hypothesis import strategies as st
from tensorly.decomposition import tucker

from xpert import hosvd
from xpert.consolidation import consolidate, matched, strongest
from xpert.defaults import Fusion


def output(neurons, x):
    gate, up, down = neurons
    return ((x @ gate.T) / (1 + np.exp(-x @ gate.T)) * (x @ up.T)) @ down


def disguised(count, noise=0.0):
    """One expert, and copies with their neurons in other orders and signs."""
    rng = np.random.default_rng(0)
    expert, copies = rng.normal(size=(3, 10, 24)), []
    for _ in range(count):
        copy = expert[:, rng.permutation(10)]
        copy[1:] *= rng.choice([-1, 1], (10, 1))
        copies.append(copy + noise * rng.normal(size=copy.shape))
    return expert, np.stack(copies, axis=1).astype(np.float32)


@given(st.tuples(*[st.integers(2, 9)] * 3), st.floats(0.5, 0.99), st.integers(0, 99))
def test_the_decomposition_is_tensorlys_hosvd_and_keeps_its_bound(shape, energy, seed):
    tensor = np.random.default_rng(seed).normal(size=shape)
    ours = hosvd(tensor, energy)
    theirs = tensorly.tucker_to_tensor(tucker(tensor, list(ours.core.shape), n_iter_max=0))
    assert ours.reconstruct() == pytest.approx(theirs, abs=1e-7)
    assert np.square(tensor - theirs).sum() <= 3 * (1 - energy) * np.square(tensor).sum() + 1e-9


def test_the_ranks_of_a_low_rank_tensor_are_found():
    tensor = tensorly.random.random_tucker((6, 20, 30), (2, 3, 4), True, True, random_state=0)
    assert hosvd(tensor, 1 - 1e-9).core.shape == (2, 3, 4)
    assert hosvd(np.zeros((2, 3, 4)), 0.9).core.shape == (1, 1, 1)


def test_matching_undoes_order_and_sign_and_changes_no_output():
    _, experts = disguised(3)
    found, x = matched(experts), np.random.default_rng(1).normal(size=(4, 24))
    assert all(np.array_equal(found[:, at], found[:, 0]) for at in (1, 2))
    assert output(found[:, 2], x) == pytest.approx(output(experts[:, 2], x))


@pytest.mark.parametrize("fusion", Fusion)
def test_consolidation_keeps_what_the_experts_share(fusion):
    expert, experts = disguised(6, noise=0.2)
    x = np.random.default_rng(1).normal(size=(200, 24))

    def error(neurons):
        return np.square(output(neurons, x) * 10 / neurons.shape[1] - output(expert, x)).mean()

    fused, ranks = consolidate(experts.copy(), np.ones(6), 0.95, fusion, 99)
    assert [each[0] for each in ranks] == [1, 1, 1]
    assert error(fused) < error(experts[:, 0])


def test_the_strongest_neurons_keep_their_three_parts_together():
    neurons = np.array([[1, 3, 2], [9, 1, 2], [1, 1, 4]], np.float32)[..., None]
    assert strongest(neurons, 2)[..., 0].tolist() == [[2, 1], [2, 9], [4, 1]]
