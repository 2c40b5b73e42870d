import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import arrays

from autagent.defaults import Reward
from autagent.policy import AUDIO_FEATURES, Design
from autagent.questions import Question
from autagent.rewards import advantages, rewards
from autagent.strategies import oracle, subsets_of
from autagent.subsets import Subsets
from autagent.tools.toolbox import Kit
from autagent.training import Training, objective, train_policy

TOOLS = ("a", "b", "c", "d")
DESIGN = Design(tools=TOOLS, most=2, encoder="x", question_features=4, reasoner="x", kit=Kit())


def advantage_of(kind, correct, unaided, calls, cost=0.0):
    return advantages(rewards(correct, unaided, calls, kind, cost), kind, cost)


@given(arrays(bool, (5, 6)), arrays(bool, 5))
def test_centring_cancels_the_differential_rewards_baseline(correct, unaided):
    both = (
        advantage_of(kind, correct, unaided, np.ones((5, 6)))
        for kind in (Reward.differential, Reward.correctness)
    )
    np.testing.assert_allclose(*both, atol=1e-9)


def test_the_uncentred_form_and_a_cost_do_differ():
    correct = np.array([[True, True], [False, False], [True, True]])
    unaided, calls = np.array([False, True, True]), np.array([[1, 2]] * 3)
    assert not advantage_of(Reward.differential, correct, unaided, calls).any()
    assert advantage_of(Reward.uncentred, correct, unaided, calls).tolist() == [
        [1, 1],
        [-1, -1],
        [0, 0],
    ]
    costly = advantage_of(Reward.differential, correct, unaided, calls, 0.1)
    np.testing.assert_allclose(costly, [[0.05, -0.05]] * 3)


@pytest.mark.parametrize("most", [1, 3, 5])
def test_subsets_match_their_enumeration(most):
    torch.manual_seed(most)
    weights, sizes = 2 * torch.randn(3, 5).double(), torch.randn(3, most + 1).double()
    masks = torch.tensor([m for m in itertools.product([False, True], repeat=5) if sum(m) <= most])
    products, size = (weights @ masks.double().T).exp(), masks.sum(dim=1)
    totals = products @ (size[:, None] == size).double()
    expected, subsets = sizes.softmax(dim=1)[:, size] * products / totals, Subsets(weights, sizes)
    torch.testing.assert_close(subsets.log_prob(masks.expand(3, -1, -1)).exp(), expected)
    assert torch.equal(subsets.mode(), masks[expected.argmax(dim=1)])
    drawn = subsets.sample(20_000, np.random.default_rng(0))
    shares = (drawn[:, :, None] == masks).all(dim=3).double().mean(dim=1)
    torch.testing.assert_close(shares, expected, atol=0.015, rtol=0)


def test_the_gradient_matches_finite_differences():
    torch.manual_seed(0)
    inputs = [torch.randn(2, n, dtype=torch.float64, requires_grad=True) for n in (4, 3)]
    chosen = Subsets(*inputs).sample(5, np.random.default_rng(0))
    assert torch.autograd.gradcheck(lambda *both: Subsets(*both).log_prob(chosen), inputs)


def test_the_objective_is_clipped_and_its_penalty_averages_to_the_divergence():
    new, reference = torch.tensor([0.2, 0.8]).log(), torch.tensor([0.5, 0.5]).log()
    penalty = -objective(new, new, reference, torch.zeros(2), Training(kl=1))
    divergence = torch.nn.functional.kl_div(reference, new, log_target=True, reduction="sum")
    assert (new.exp() * penalty).sum() == pytest.approx(divergence.item())
    gains = objective(new, reference, new, torch.tensor([-1.0, 1.0]), Training())
    assert gains.tolist() == pytest.approx([-0.8, 1.2])


class Table:
    """Stands for the reasoner: a question is right when its rule holds of the subset."""

    rules = (
        lambda subset: "b" in subset,
        lambda subset: {"a", "d"} <= set(subset),
        lambda subset: not subset,
        lambda subset: True,
    )

    def correct(self, trials):
        return np.array([self.rules[int(each.id)](subset) for each, subset in trials], bool)


QUESTIONS = [Question(Path(), "?", id=str(at)) for at in range(4)]


@pytest.mark.parametrize("reward", list(Reward))
@pytest.mark.parametrize("clue", [0, AUDIO_FEATURES], ids=["audio", "question"])
def test_the_policy_learns_one_tool_two_and_none(reward, clue):
    features = torch.zeros(4, AUDIO_FEATURES + 4)
    features[:, clue : clue + 4] = torch.eye(4) * (1 if clue else 5)
    training = Training(steps=120, rate=0.01, reward=reward, cost=0.1)
    policy, history = train_policy(DESIGN, QUESTIONS, features, Table(), training)
    assert policy.choose(features) == [("b",), ("a", "d"), (), ()]
    assert history[0].accuracy < 0.6 < 0.85 < np.mean([each.accuracy for each in history[-10:]])


def test_the_oracle_takes_the_smallest_subset_that_works():
    assert oracle(QUESTIONS, TOOLS, 2, Table()) == [("b",), ("a", "d"), (), ()]
    assert len(subsets_of("abcdefgh", 2)) == 1 + 8 + 28
