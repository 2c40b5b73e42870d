"""Consistency, outliers, rates, the family graph and placement, on cases with known answers."""

import itertools

import numpy as np
import pytest
from scipy.stats import linregress

from maltree import Samples, build, family_graph, family_rates, place, robinson_foulds, validate
from maltree.newick import from_newick
from maltree.outliers import find_outliers


def test_consistency_counted_by_hand():
    tree = from_newick("((a:1,b:2):1,(c:1,d:2):1,(e:1,f:1):1,(g:1,h:2):1,(i:1,j:2):1,k:1);")
    dates = "2019 2020 2021 2020 2019 2021 2020-09 2020-02 2020 NaT 2020".split()  # noqa: SIM905
    found = validate(tree, Samples.of(tree.names, first_seen=dates))
    assert (found.dated, found.pairs) == (10, 4)
    year, day = found.by_year, found.by_day
    assert (year.with_ties, year.ties, year.untied_pairs, year.untied) == (0.75, 0.5, 2, 0.5)
    assert (day.with_ties, day.ties, day.untied_pairs, day.untied) == (0.5, 0.25, 3, 1 / 3)


def test_random_dates_score_high_with_ties_and_a_coin_toss_without(random_tree):
    """With a share p of one year, a pair is wrong with probability p(1 − p)."""
    tree = random_tree(6000)
    dates = np.random.default_rng(0).choice(["2020", "2021"], 6000, p=[0.85, 0.15])
    year = validate(tree, Samples.of(tree.names, first_seen=dates), 200).by_year
    assert year.shuffled_with_ties == pytest.approx(1 - 0.85 * 0.15, abs=0.01)
    assert year.with_ties == pytest.approx(year.shuffled_with_ties, abs=0.02)
    assert year.untied_interval[0] < 0.5 < year.untied_interval[1]
    assert year.untied_p > 0.05


def test_a_clock_is_detected(random_tree):
    tree = random_tree(300)
    days = np.round(3652.5 * tree.depth[:300]).astype(int)
    found = validate(tree, Samples.of(tree.names, first_seen=days), 99)
    assert (found.by_day.untied, found.by_day.untied_p) == (1, 0.01)
    fit = linregress(days / 365.25, tree.depth[:300])
    assert found.root_to_tip.slope == pytest.approx(fit.slope) == pytest.approx(0.1, rel=1e-3)
    assert found.root_to_tip.correlation == pytest.approx(fit.rvalue)


def test_upgma_only_ever_ties():
    random = np.random.default_rng(0)
    samples = Samples.of([*map(str, range(50))], random.normal(size=(50, 3)), None, range(50))
    found = validate(build(samples, "upgma"), samples)
    assert (found.by_day.with_ties, found.by_day.untied, found.root_to_tip) == (1, None, None)


def test_an_outlier_is_judged_within_its_family():
    points = np.array([0, 1, 2, 3, 4, 100, 101, 102, 103, 104, 102.5, 500, 900.0])[:, None]
    samples = Samples.of(list("abcdefghijklm"), points, [*"AAAAABBBBBA", "", "C"])
    assert find_outliers(build(samples), samples).tolist() == [10]
    assert build(samples, remove_outliers=True).names == list("abcdefghijlm")


def test_rates_match_the_pairs_and_tell_movement_from_diversity():
    random = np.random.default_rng(0)
    days = random.integers(0, 1460, 120)
    moving = np.outer(days[:60] / 365.25, [2, 0])
    samples = Samples.of(
        [*map(str, range(120))],
        np.vstack([moving, 5 * random.normal(size=(60, 2))]),
        ["moving"] * 60 + ["diverse"] * 60,
        days,
    )
    diverse, mover = family_rates(samples)
    assert (diverse.family, mover.family) == ("diverse", "moving")
    assert mover.trend.value == pytest.approx(2)
    assert diverse.trend.low < 0 < diverse.trend.high
    years = [day.item().year for day in samples.first_seen]
    drifts = [
        np.linalg.norm(moving[i] - moving[j]) / abs(years[i] - years[j])
        for i, j in itertools.combinations(range(60), 2)
        if years[i] != years[j]
    ]
    assert mover.drift.low < mover.drift.value == pytest.approx(np.mean(drifts))
    assert (mover.least_drift, mover.most_drift) == pytest.approx((min(drifts), max(drifts)))


def test_drift_intervals_cover_the_truth():
    """Two standard normal numbers are 2/√π apart on average."""
    random, size = np.random.default_rng(0), 200 * 30
    samples = Samples.of(
        [*map(str, range(size))],
        random.normal(size=(size, 1)),
        [f"f{row % 200}" for row in range(size)],
        random.choice(["2020", "2021"], size),
    )
    covered = [r.drift.low < 2 / np.sqrt(np.pi) < r.drift.high for r in family_rates(samples)]
    assert 0.87 < np.mean(covered) < 0.99


def test_the_family_graph_by_hand():
    tree = from_newick("((a1:1,a2:3,(b1:4,b2:4):1):1,(c1:7,c2:9):1,d:3);")
    samples = Samples.of(tree.names, families=[name[0] for name in tree.names])

    def edges(keep):
        return {a + b: w for a, b, w in family_graph(tree, samples, keep).edges(data="weight")}

    assert edges("all") == {"ab": 2, "ac": 3, "bc": 6, "db": 3, "dc": 3}  # a and d tie
    assert edges("outgoing") == {"ab": 2, "bc": 6, "db": 3}
    assert edges("incoming") == {"ab": 2, "ac": 3}


@pytest.mark.parametrize("leaf", range(0, 30, 3))
def test_a_removed_leaf_is_placed_where_it_was(leaf, random_tree, additive, paths):
    truth = random_tree(30, seed=leaf)
    samples = additive(truth)
    grown, _ = place(build(samples.take(np.delete(np.arange(30), leaf))), samples, neighbours=29)
    assert robinson_foulds(grown, truth) == 0
    np.testing.assert_allclose(paths(grown), paths(truth), atol=1e-6)


def test_several_samples_on_one_branch_keep_their_order(paths):
    points = np.array([0, 10, 20, 7, 2, 4, 10.0])[:, None]
    samples = Samples.of(list("abcdefg"), points)
    grown, placed = place(build(samples.take(np.arange(3))), samples)
    np.testing.assert_allclose(paths(grown), abs(points - points.T), atol=1e-9)
    assert [(entry.nearest, entry.distance) for entry in placed[::3]] == [("b", 3), ("b", 0)]
