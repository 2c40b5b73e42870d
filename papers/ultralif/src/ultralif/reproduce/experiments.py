"""The stages: tune every arm's learning rate, compare the arms over seeds, keep the best."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from icml26.harness import NotRun, Runs, Unit
from ultralif.datasets import BENCHMARKS
from ultralif.names import Neuron
from ultralif.network import Architecture, parameter_count
from ultralif.reproduce import published
from ultralif.reproduce.profiles import DEFINITIONS, Config
from ultralif.reproduce.trial import MODEL_FOLDER, Trial, run_trial
from ultralif.training import Recipe

KEPT = "default models"


def _exact(number: float) -> str:
    return repr(number).removesuffix(".0")


@dataclass(frozen=True)
class Arm:
    """One way to train, on one data set at one T."""

    dataset: str
    steps: int
    neuron: Neuron
    definition: str
    sparsity: float = 0.0
    fixed_eps: float | None = None
    slope: float | None = None

    @property
    def experiment(self) -> str:
        return f"{self.dataset} T={self.steps}"

    @property
    def variant(self) -> str:
        options = {"sparsity": self.sparsity, "eps": self.fixed_eps, "slope": self.slope}
        named = (f" {key}={_exact(value)}" for key, value in options.items() if value)
        return f"{self.neuron}/{self.definition}{''.join(named)}"

    def scores(self, runs: Runs, metric: str) -> dict[int, float]:
        return runs.scores(self.experiment, self.variant, metric)

    def mean(self, runs: Runs, metric: str) -> float:
        return runs.mean(self.experiment, self.variant, metric)


def plain_arms(config: Config, dataset: str, steps: int) -> list[Arm]:
    names = (name.split("/") for name in config.neurons)
    return [Arm(dataset, steps, Neuron(neuron), definition) for neuron, definition in names]


def gentle_baselines(config: Config, dataset: str) -> list[Arm]:
    """LIF at T=1 with other slopes than the paper's, both smooth and as a true step."""
    options = itertools.product(DEFINITIONS, config.slopes if 1 in config.steps else ())
    return [Arm(dataset, 1, Neuron.LIF, definition, slope=slope) for definition, slope in options]


def sparsity_bases(config: Config, dataset: str) -> list[Arm]:
    """The neuron that the paper penalises on this data set, under each definition."""
    if dataset not in config.sparsity_datasets or 1 not in config.steps:
        return []
    neuron = published.SPARSITY[BENCHMARKS[dataset].stands_for][0]
    return [arm for arm in plain_arms(config, dataset, 1) if arm.neuron is neuron]


def eps_bases(config: Config) -> list[Arm]:
    arms = plain_arms(config, config.datasets[0], 1) if 1 in config.steps else []
    return [arm for arm in arms if arm.neuron is Neuron.ULTRADLIF and config.fixed_eps]


def all_arms(config: Config) -> Iterator[Arm]:
    for base in eps_bases(config):
        yield from (replace(base, fixed_eps=eps) for eps in config.fixed_eps)
    for dataset in config.datasets:
        yield from gentle_baselines(config, dataset)
        for base in sparsity_bases(config, dataset):
            yield from (replace(base, sparsity=sparsity) for sparsity in config.sparsities)
        for steps in config.steps_for(dataset):
            yield from plain_arms(config, dataset, steps)


def best(runs: Runs, arms: list[Arm], by: str = "val_accuracy") -> Arm:
    if not arms:
        raise NotRun("this config lacks the neurons for it")
    return max(arms, key=lambda arm: arm.mean(runs, by))


def _tuned_as(config: Config, arm: Arm) -> Arm:
    """A penalised arm keeps its base's learning rate, so that only the penalty differs."""
    limit = config.tuned_steps or arm.steps
    tuned = [steps for steps in config.steps_for(arm.dataset) if steps <= min(arm.steps, limit)]
    return replace(arm, sparsity=0.0, steps=max(tuned, default=arm.steps))


def _unit(config: Config, arm: Arm, learning_rate: float, seed: int, keep: bool = False) -> Unit:
    benchmark = BENCHMARKS[arm.dataset]
    architecture = Architecture.model_validate(
        {
            "neuron": arm.neuron,
            "definition": arm.definition,
            "hidden": (config.hidden,),
            "fixed_eps": arm.fixed_eps,
            "slope": arm.slope,
        }
    )
    trial = Trial(
        dataset=arm.dataset,
        most_samples=config.most_samples,
        steps=arm.steps,
        architecture=architecture,
        recipe=Recipe(
            epochs=config.epochs,
            learning_rate=learning_rate,
            sparsity=arm.sparsity,
            augment=benchmark.augment,
        ),
        fewest_updates=config.fewest_updates,
        keep_model=keep,
    )
    size = parameter_count(architecture, benchmark.shape, benchmark.classes)
    return Unit(arm.experiment, arm.variant, seed, run_trial, trial, [benchmark.dataset], (), size)


def _tuning_names(arm: Arm, learning_rate: float) -> tuple[str, str]:
    return f"{arm.experiment} tuning", f"{arm.variant} lr={_exact(learning_rate)}"


def _inner_rates(config: Config) -> list[float]:
    rates = sorted(config.learning_rates)
    return rates[1:-1] if len(rates) > 3 else rates


def _tuned_arms(config: Config) -> list[Arm]:
    arms = all_arms(config) if len(config.learning_rates) > 1 else ()
    return list(dict.fromkeys(_tuned_as(config, arm) for arm in arms))


def _tuning_units(config: Config, arm: Arm, rate: float) -> Iterator[Unit]:
    """One seed for each fold. The harness reuses the winners when the arms are compared."""
    experiment, variant = _tuning_names(arm, rate)
    for seed in range(BENCHMARKS[arm.dataset].folds):
        yield replace(_unit(config, arm, rate, seed), experiment=experiment, variant=variant)


def _best_rate(config: Config, runs: Runs, arm: Arm) -> float | None:
    accuracies = {}
    for rate in sorted(config.learning_rates):
        with suppress(NotRun):
            accuracies[rate] = runs.mean(*_tuning_names(arm, rate), "val_accuracy")
    return max(accuracies, key=accuracies.__getitem__, default=None)


def tune_middle(config: Config, runs: Runs) -> Iterator[Unit]:
    for arm, rate in itertools.product(_tuned_arms(config), _inner_rates(config)):
        yield from _tuning_units(config, arm, rate)


def tune_outward(config: Config, runs: Runs) -> Iterator[Unit]:
    """Of the two outermost learning rates, only the one on the better side is worth trying."""
    inner = _inner_rates(config)
    for arm in _tuned_arms(config) if len(inner) < len(config.learning_rates) else ():
        outermost = min if _best_rate(config, runs, arm) == inner[0] else max
        yield from _tuning_units(config, arm, outermost(config.learning_rates))


def _tuned_unit(config: Config, runs: Runs, arm: Arm, seed: int, keep: bool = False) -> Unit:
    first, base = _inner_rates(config)[0], _tuned_as(config, arm)
    rate = _best_rate(config, runs, base) if len(config.learning_rates) > 1 else first
    unit = _unit(config, arm, rate or first, seed, keep)
    # With no rate to go on, the unit inherits the cause.
    return unit if rate else replace(unit, needs=[runs.get(*_tuning_names(base, first), 0)])


def compare(config: Config, runs: Runs) -> Iterator[Unit]:
    for arm in all_arms(config):
        yield from (_tuned_unit(config, runs, arm, seed) for seed in config.seeds_for(arm.steps))


def retrain_best(config: Config, runs: Runs) -> Iterator[Unit]:
    """Each data set's best Ultra neuron once more, this time keeping the weights."""
    for dataset in config.datasets:
        arms = [
            arm
            for steps in config.steps_for(dataset)
            for arm in plain_arms(config, dataset, steps)
            if arm.neuron.is_ultra
        ]
        if not arms:
            continue
        chosen = arms[0]
        with suppress(NotRun):
            chosen = best(runs, arms)
        unit = _tuned_unit(config, runs, chosen, 0, keep=True)
        yield replace(unit, experiment=KEPT, variant=dataset)


def best_models(runs: Runs) -> dict[str, Path]:
    kept = [run for run in runs if run.unit.experiment == KEPT and run.status == "ok"]
    return {run.unit.variant: run.folder / MODEL_FOLDER for run in kept}
