"""Choices are made on validation data, whatever the test data would favour."""

import math

import pytest

from icml26.harness import Run, Runs
from icml26.harness.claims import judge
from icml26.harness.runner import plan
from ultralif.reproduce import REPRODUCTION, published


def pretend(config, metrics):
    runs = Runs()
    for stage in REPRODUCTION.stages:
        for unit in list(stage(config, runs)):
            runs.add(Run(unit, "ok", metrics(unit)))
    return runs


def test_learning_rates_and_rivals_are_chosen_on_validation_data():
    config = REPRODUCTION.configure("laptop", ["datasets=mnist-5k", "steps=1"])
    validation = {"ultraplif/code": 80, "ultradlif/code": 70, "dspike/code": 60, "lif/paper": 65}
    test = {"ultraplif/code": 50, "ultradlif/code": 90, "dspike/code": 40, "lif/paper": 55}

    def metrics(unit):
        name, favoured = unit.variant.split()[0], unit.settings.recipe.learning_rate == 1e-3
        return {
            "val_accuracy": validation.get(name, 0) + favoured,
            "accuracy": test.get(name, 0) - favoured + unit.seed,
        }

    runs = pretend(config, metrics)
    final = [run for run in runs if "tuning" not in run.unit.experiment]
    assert {run.unit.settings.recipe.learning_rate for run in final} == {1e-3}
    result = judge(next(iter(REPRODUCTION.claims(config))), runs)
    assert result.note == "ultraplif/code against lif/paper."
    assert (result.measured.mean, result.verdict) == (-5, "not supported")


@pytest.mark.parametrize("peak", [2e-4, 1e-3, 5e-3, 2.5e-2])
def test_the_search_finds_the_best_learning_rate_wherever_it_lies(peak):
    def metrics(unit):
        return {"val_accuracy": -abs(math.log(unit.settings.recipe.learning_rate / peak))}

    runs = pretend(REPRODUCTION.configure("laptop", ["datasets=fsdd"]), metrics)
    final = [run.unit for run in runs if "tuning" not in run.unit.experiment]
    assert {unit.settings.recipe.learning_rate for unit in final} == {peak}


def test_a_tuned_slope_joins_our_comparison_but_not_the_papers():
    config = REPRODUCTION.configure("laptop", ["datasets=mnist-5k", "steps=1"])

    def metrics(unit):
        score = 90 if "slope" in unit.variant else 80 if "ultra" in unit.variant else 70
        names = ("accuracy", "val_accuracy", "hard_accuracy", "val_hard_accuracy")
        return dict.fromkeys(names, score + unit.seed)

    runs = pretend(config, metrics)
    gains = [claim for claim in REPRODUCTION.claims(config) if "-gain/" in claim.id]
    assert {claim.id: judge(claim, runs).measured.mean for claim in gains} == {
        "one-step-gain/mnist-5k/code": 10,
        "one-step-gain/mnist-5k/paper": 10,
        "tuned-slope-gain/mnist-5k": -10,
        "hard-spike-gain/mnist-5k": -10,
    }


@pytest.mark.parametrize("profile", ["laptop", "full"])
def test_every_neuron_gets_the_same_budget(profile):
    config = REPRODUCTION.configure(profile)
    budgets = {name: set() for name in config.neurons}
    for unit in plan(REPRODUCTION, config):
        name, *options = unit.variant.split()
        if name in budgets and all(option.startswith("lr=") for option in options):
            trial = unit.settings.model_dump_json(exclude={"architecture"})
            budgets[name].add((unit.experiment, unit.seed, trial))
    assert len({frozenset(budget) for budget in budgets.values()}) == 1


def test_the_published_table_gives_the_gains_that_the_authors_state():
    gains = [published.gain(benchmark, 1).split()[0] for benchmark in published.BENCHMARKS]
    assert gains == ["+0.09", "+0.35", "+3.01", "+3.91", "+7.96", "+11.22"]
