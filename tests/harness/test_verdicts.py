from collections import Counter

import numpy as np
import pytest
from scipy import stats

from icml26 import intervals
from icml26.harness import Claim, Criterion, Runs, over_items, over_seeds
from icml26.harness.claims import decide, judge

BETTER = Criterion(kind="superior")
BETTER_BY_BOOTSTRAP = Criterion(kind="superior", interval="bootstrap")


def by_seed(values):
    return dict(enumerate(values))


def test_the_paired_interval_is_scipys():
    method, baseline = np.random.default_rng(0).normal(size=(2, 5))
    effect = over_seeds(by_seed(method), by_seed(baseline)).effect
    expected = stats.ttest_rel(method, baseline).confidence_interval()
    assert (effect.low, effect.high) == pytest.approx(expected)


def test_seeds_are_paired_by_number_not_by_position():
    effect = over_seeds({0: 11, 1: 21, 2: 31, 3: 99}, {2: 30, 1: 20, 0: 10}).effect
    assert effect == (1, 1, 1, 3)


@pytest.mark.parametrize("seeds", [3, 5])
def test_noise_is_supported_one_time_in_forty(seeds):
    trials = np.random.default_rng(seeds).normal(size=(4000, 2, seeds))
    counts = Counter(decide(BETTER, over_seeds(*map(by_seed, arms)))[0] for arms in trials)
    assert counts["supported"] / 4000 == pytest.approx(0.025, abs=0.008)
    assert counts["not supported"] / 4000 == pytest.approx(0.025, abs=0.008)


def test_the_bootstrap_holds_its_rate_only_if_it_resamples_whole_groups(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 300)
    random, speakers = np.random.default_rng(0), np.repeat(np.arange(10), 8)

    def false_rate(groups, trials):
        wrong = 0
        for _ in range(trials):
            method = random.normal(size=10)[speakers] + 0.3 * random.normal(size=80)
            evidence = over_items(method, np.zeros(80), groups=groups, training_runs=0)
            wrong += decide(BETTER_BY_BOOTSTRAP, evidence)[0] != "inconclusive"
        return wrong / trials

    assert 0.02 < false_rate(speakers, 500) < 0.085
    assert false_rate(np.arange(80), 60) > 0.3


def test_the_bootstrap_takes_a_corpus_statistic_and_agrees_with_scipy():
    random = np.random.default_rng(0)
    words = random.integers(5, 30, size=300)
    errors = random.binomial(words, 0.2)
    evidence = over_items(
        np.stack([errors, words], axis=1),
        groups=np.arange(300),
        statistic=lambda rows: rows[:, 0].sum() / rows[:, 1].sum(),
        training_runs=1,
    )
    expected = stats.bootstrap(
        (errors, words), lambda e, w: e.sum() / w.sum(), paired=True, method="percentile", rng=1
    ).confidence_interval
    assert evidence.effect.mean == errors.sum() / words.sum()
    assert evidence.effect[1:3] == pytest.approx(expected, abs=1.5e-3)
    assert evidence.note == "Rests on one training run."


@pytest.mark.parametrize(
    ("kind", "margin", "better", "centre", "verdict"),
    [
        ("superior", 0, "higher", 1, "supported"),
        ("superior", 0, "higher", 0.1, "inconclusive"),
        ("superior", 2, "higher", 1, "not supported"),
        ("superior", 2, "lower", -3, "supported"),
        ("superior", 2, "lower", -1, "not supported"),
        ("non-inferior", 1, "higher", -0.5, "supported"),
        ("non-inferior", 1, "higher", -1.5, "not supported"),
        ("non-inferior", 1, "lower", 0.5, "supported"),
        ("non-inferior", 1, "lower", 1.5, "not supported"),
        ("threshold", 10, "higher", 11, "supported"),
        ("threshold", 10, "higher", 10, "inconclusive"),
        ("threshold", 10, "lower", 11, "not supported"),
    ],
)
def test_each_kind_of_claim(kind, margin, better, centre, verdict):
    method = by_seed(centre + np.array([-0.1, 0, 0.1]))  # the interval is ±0.25
    evidence = over_seeds(method, None if kind == "threshold" else by_seed([0, 0, 0]))
    assert decide(Criterion(kind=kind, margin=margin, better=better), evidence)[0] == verdict


def test_a_tie_on_every_seed_is_inconclusive():
    assert decide(BETTER, over_seeds(by_seed([1, 2, 3]), by_seed([1, 2, 3])))[0] == "inconclusive"


def test_a_method_that_ignores_the_seed_gets_no_verdict_over_seeds():
    verdict, reason = decide(BETTER, over_seeds(by_seed([80.01] * 3), by_seed([80] * 3)))
    assert verdict == "inconclusive"
    assert "same scores" in reason


def test_too_few_seeds_or_groups_give_no_verdict():
    assert decide(BETTER, over_seeds({0: 9, 1: 9}, {0: 1, 1: 1}))[0] == "inconclusive"
    few = over_items(np.ones(90), np.zeros(90), groups=np.arange(90) % 9, training_runs=0)
    assert decide(BETTER_BY_BOOTSTRAP, few)[0] == "inconclusive"


def test_a_lead_at_chance_level_is_inconclusive():
    method, baseline = by_seed([9, 10, 12]), by_seed([7, 8, 10])
    assert decide(BETTER, over_seeds(method, baseline, chance=1))[0] == "supported"
    at_chance = decide(BETTER, over_seeds(method, baseline, chance=10))
    assert at_chance == ("inconclusive", "Neither arm beats chance.")


def test_evidence_must_be_of_the_declared_kind():
    with pytest.raises(ValueError, match="declares a bootstrap"):
        decide(BETTER_BY_BOOTSTRAP, over_seeds({0: 1}, {0: 1}))
    with pytest.raises(ValueError, match="no baseline"):
        decide(BETTER, over_seeds({0: 1}))


def test_model_labelled_data_is_marked_as_a_demonstration():
    evidence = over_seeds(by_seed([2, 2, 2]), by_seed([1, 1, 1]))
    claim = Claim("a", "b", "c", [], BETTER, "", lambda runs: evidence, model_labelled=True)
    assert "demonstration" in judge(claim, Runs()).note
