"""The scales at which the experiments run."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from icml26.harness import Profile
from ultralif.datasets import BENCHMARKS
from ultralif.names import Neuron

DEFINITIONS = ("code", "paper")
ULTRA = [f"{n}/{definition}" for definition in DEFINITIONS for n in Neuron if n.is_ultra]
BASELINES = [f"{n}/code" for n in Neuron if not n.has_eps]
CONTROL = f"{Neuron.SIGMALIF}/code"


def _known_dataset(name: str) -> str:
    if name not in BENCHMARKS:
        raise ValueError(f"unknown data set {name!r}; choose from {', '.join(BENCHMARKS)}")
    return name


def _known_neuron(name: str) -> str:
    neuron, _, definition = name.partition("/")
    if neuron not in list(Neuron) or definition not in DEFINITIONS:
        raise ValueError(f"{name!r} is not <neuron>/code or <neuron>/paper")
    return name


DatasetName = Annotated[str, AfterValidator(_known_dataset)]
NeuronName = Annotated[str, AfterValidator(_known_neuron)]
Distinct = AfterValidator(lambda values: tuple(dict.fromkeys(values)))


class Config(Profile):
    datasets: Annotated[tuple[DatasetName, ...], Distinct, Field(min_length=1)]
    neurons: Annotated[tuple[NeuronName, ...], Distinct, Field(min_length=1)]
    steps: Annotated[tuple[PositiveInt, ...], Distinct, Field(min_length=1)]
    one_step_only: tuple[DatasetName, ...] = ()
    """Data sets that are too slow for T > 1 in this profile."""
    most_seeds_past_one_step: PositiveInt | None = None
    """Runs with T > 1 use no more seeds than this."""
    epochs: PositiveInt
    fewest_updates: NonNegativeInt = 0
    """Small data sets get more epochs, until they reach this many optimiser steps."""
    most_samples: PositiveInt | None = None
    """A cap on each of the three splits."""
    learning_rates: Annotated[tuple[PositiveFloat, ...], Distinct, Field(min_length=1)]
    """Every neuron gets the one that does best on validation data, searched from the middle."""
    tuned_steps: PositiveInt | None = None
    """A larger T than this takes the learning rate of the largest T that was tuned."""
    hidden: PositiveInt = 64
    sparsities: Annotated[tuple[PositiveFloat, ...], Distinct]
    sparsity_datasets: tuple[DatasetName, ...]
    fixed_eps: Annotated[tuple[PositiveFloat, ...], Distinct] = (0.5, 1.0, 2.0)
    """Tried on the first data set."""
    slopes: Annotated[tuple[PositiveFloat, ...], Distinct] = (1.0,)
    """Gentler spikes for LIF at T=1. The paper's baseline has 10; an Ultra neuron starts at 1."""

    def steps_for(self, dataset: str) -> list[int]:
        return sorted(t for t in self.steps if t == 1 or dataset not in self.one_step_only)

    def seeds_for(self, steps: int) -> range:
        most = self.most_seeds_past_one_step if steps > 1 else None
        return range(min(self.seeds, most or self.seeds))


SMALL_DATASETS = ("mnist-5k", "fashion-mnist", "cifar10-subset", "nmnist-small", "fsdd")
PAPER_DATASETS = ("mnist", "fashion-mnist", "cifar10", "nmnist", "dvs-gesture", "shd")

LAPTOP = Config(
    seeds=5,
    datasets=SMALL_DATASETS,
    # One neuron for each of the three kinds of soft maximum; the baseline that leads most of the
    # published table; and the usual step with a surrogate gradient.
    neurons=("ultraplif/code", "ultradlif/code", "ultradlif/paper", "dspike/code", "lif/paper"),
    steps=(1, 10),
    one_step_only=("fashion-mnist", "cifar10-subset"),
    most_seeds_past_one_step=3,
    epochs=15,
    fewest_updates=200,
    most_samples=3400,
    learning_rates=(2e-4, 1e-3, 5e-3, 2.5e-2),
    tuned_steps=10,
    sparsities=(0.1,),
    sparsity_datasets=("mnist-5k",),
)

PROFILES = {
    "smoke": Config(
        seeds=1,
        datasets=("mnist-5k", "toy-events", "toy-sounds"),
        neurons=("ultralif/code", "ultradlif/code", "ultradlif/paper", "lif/paper", CONTROL),
        steps=(1, 3),
        epochs=2,
        most_samples=100,
        learning_rates=(1e-3, 1e-2),
        sparsities=(0.1,),
        sparsity_datasets=("mnist-5k",),
        fixed_eps=(0.5,),
    ),
    "laptop": LAPTOP,
    "full": LAPTOP.model_copy(
        update={
            "neurons": (*ULTRA, *BASELINES, "lif/paper", CONTROL),
            "steps": (1, 10, 30),
            "one_step_only": (),
            "slopes": (1.0, 3.0),
            "sparsities": (0.01, 0.1),
            "sparsity_datasets": SMALL_DATASETS,
        }
    ),
    "paper": Config(
        seeds=3,
        datasets=PAPER_DATASETS,
        neurons=(*ULTRA, *BASELINES, "lif/paper", CONTROL),
        steps=(1, 10, 30),
        epochs=100,
        learning_rates=(1e-3,),
        slopes=(1.0, 3.0),
        sparsities=(0.01, 0.1),
        sparsity_datasets=PAPER_DATASETS,
    ),
}


def describe_scale(config: Config) -> str:
    rates = ", ".join(f"{rate:g}" for rate in config.learning_rates)
    parts = [
        f"One hidden layer of {config.hidden} neurons, trained for {config.epochs} epochs",
        f" (more on small data sets, to reach {config.fewest_updates} updates)"
        * bool(config.fewest_updates),
        f" on at most {config.most_samples:,} samples" if config.most_samples else "",
        "; the paper trains for 100 epochs on complete data sets. ",
        f"Every neuron's learning rate is searched for among {rates} on validation data. "
        if len(config.learning_rates) > 1
        else f"The learning rate is {rates}. ",
        "The best neuron of each side is chosen on validation data, and scores are the last "
        "epoch's on test data. Intervals are over seeds, for one fixed test split",
        ": N-MNIST has only 100 test recordings, and FSDD two test speakers"
        * ({"nmnist-small", "fsdd"} <= set(config.datasets)),
        ".",
    ]
    return "".join(parts)
