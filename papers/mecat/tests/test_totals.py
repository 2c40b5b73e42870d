"""Totals against the published ones; intervals and tests against SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from mecat_bench import Scores
from mecat_bench.predictions import Predictions
from mecat_bench.references import Entry, Group
from mecat_bench.reproduce.published import CURRENT, SUPERSEDED
from mecat_bench.scoring import Scorecard, score_groups
from mecat_bench.tasks import answer_subtask
from mecat_bench.totals import Ledger, estimate, holm, permutation_p


def ledger(groups):
    """From {category: (clip of each question, its score)}. With S = D, DATE is that score."""
    scored, scores = [], []
    for name, (clips, values) in groups.items():
        entries = [Entry(f"{clip}_{n:08x}", category=name) for n, clip in enumerate(clips)]
        scored.append(Group(answer_subtask(name), entries))
        scores.append(Scores(np.array(values), np.array(values), np.zeros(len(values), bool)))
    return Ledger.of(Scorecard(Predictions("toy", {}), scored, scores))


def test_the_weights_give_the_published_totals_and_not_the_withdrawn_ones():
    assert all(abs(row.recomputed - row.total) < 0.051 for row in CURRENT)
    assert all(abs(row.recomputed - row.total) > 0.3 for row in SUPERSEDED)


def test_a_score_near_the_pole_is_reported_or_clamped(capsys):
    near = Scores(np.array([0.5, -0.099]), np.array([0.5, 0.1]), np.zeros(2, bool))
    scorer = SimpleNamespace(targets=lambda references: None, score=lambda *_: near)
    groups = [Group(answer_subtask("a"), [Entry(key, texts={"text": ["x"]}) for key in "ab"])]
    for clamp, dates in ((False, [0.5, -19.8]), (True, [0.5, 0])):
        (card,) = score_groups(groups, [Predictions("toy", {})], scorer, clamp)
        np.testing.assert_allclose(card.scores[0].date, dates, atol=1e-3)
        assert ("move a by -990.0 points" in capsys.readouterr().err) != clamp


def test_categories_count_equally_whatever_their_size():
    toy = ledger({"a": ([0, 1, 1], [0.1, 0.2, 0.3]), "b": ([1], [0.8])})
    np.testing.assert_allclose(toy.means()[0, 0], [20, 80, 50], atol=1e-4)
    assert toy.shares().sum() == pytest.approx(50, abs=1e-4)
    assert np.isfinite(toy.resampled_means()[:, :, -1]).all()


def test_intervals_are_scipys_and_repeated_questions_do_not_narrow_them():
    values = np.random.default_rng(0).beta(2, 5, 200)
    expected = stats.bootstrap((100 * values,), np.mean, method="percentile", rng=0)
    for copies in (1, 5):
        toy = ledger({"a": (list(range(200)) * copies, list(values) * copies)})
        found = estimate(0, toy.resampled_means()[:, 0, -1])
        assert [found["low"], found["high"]] == pytest.approx(expected.confidence_interval, abs=0.2)


@pytest.mark.parametrize("shift", [0, 0.5, 3])
def test_the_p_value_is_that_of_scipys_exact_test(shift):
    differences = np.random.default_rng(1).normal(shift, 1, 12)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples")
    assert permutation_p(differences) == pytest.approx(exact.pvalue, abs=0.015)


def test_equal_systems_do_not_differ_and_holm_steps_down():
    assert permutation_p(np.zeros(30)) == 1
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
