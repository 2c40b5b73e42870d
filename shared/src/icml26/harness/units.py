"""A unit is the smallest piece of work that is saved: one variant of an experiment, one seed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from icml26.data import Dataset
from icml26.settings import Settings


class NotRun(Exception):
    """Something needed is missing. The message gives the cause and, if there is one, the remedy.

    A unit raises it when a model or a server cannot be had; claims that need the unit inherit it.
    """


@dataclass(frozen=True)
class Context:
    """What a unit is given. `random` and NumPy's global generator are already seeded."""

    seed: int
    device: str
    data: Mapping[str, Path]
    """The folder of each of the unit's data sets, by name."""
    needs: Sequence["Run"]
    folder: Path
    """Where to write files that should outlive the unit, such as a model or a clip."""


@dataclass(frozen=True)
class Outcome:
    """`metrics` go into results.json. `details` (curves, per-item scores) are any JSON."""

    metrics: Mapping[str, float]
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Unit:
    """`work(settings, context)`, where `work` is a module-level function.

    The result may depend only on the settings and the context. Units that differ in nothing but
    their names are computed once.
    """

    experiment: str
    variant: str
    seed: int
    work: Callable[[Any, Context], Outcome]
    settings: Settings
    datasets: Sequence[Dataset] = ()
    needs: Sequence["Run"] = ()
    parameters: int | None = None
    """The size of the model that it trains, for `--dry-run`."""
    models: Mapping[str, str] = field(default_factory=dict)
    """The pretrained models that it loads, each with its hub commit or its folder's digest."""


@dataclass(frozen=True)
class Run:
    """What became of a unit."""

    unit: Unit
    status: Literal["ok", "failed", "not run"]
    metrics: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    cause: str = ""
    folder: Path = Path()


class Runs:
    """The runs so far, for later stages, claims and exhibits to look up."""

    def __init__(self) -> None:
        self._arms: dict[tuple[str, str], dict[int, Run]] = {}

    def add(self, run: Run) -> None:
        unit = run.unit
        arm = self._arms.setdefault((unit.experiment, unit.variant), {})
        if unit.seed in arm:
            raise ValueError(f"{unit.experiment} {unit.variant} seed {unit.seed} is declared twice")
        arm[unit.seed] = run

    def __iter__(self) -> Iterator[Run]:
        return (run for arm in self._arms.values() for run in arm.values())

    def get(self, experiment: str, variant: str, seed: int) -> Run:
        """One run, whatever its status: what a later unit lists in `needs`."""
        return self._arms[experiment, variant][seed]

    def finished(self, experiment: str, variant: str) -> list[Run]:
        """The variant's successful runs. Raises `NotRun` if it has none."""
        arm = list(self._arms.get((experiment, variant), {}).values())
        if not arm:
            raise NotRun(f"this profile does not run {variant} in {experiment}")
        finished = [run for run in arm if run.status == "ok"]
        if not finished:
            prefix = f"{variant} failed in {experiment}: " if arm[0].status == "failed" else ""
            raise NotRun(prefix + arm[0].cause)
        return finished

    def scores(self, experiment: str, variant: str, metric: str) -> dict[int, float]:
        """The metric by seed."""
        return {run.unit.seed: run.metrics[metric] for run in self.finished(experiment, variant)}

    def mean(self, experiment: str, variant: str, metric: str) -> float:
        return fmean(self.scores(experiment, variant, metric).values())

    def best(self, experiment: str, variants: Iterable[str], by: str, lowest: bool = False) -> str:
        """The variant with the best mean of a validation metric; the first one on a tie.

        Raises `NotRun` if any is missing, since a crashed baseline must not hand over a win.
        """
        means = {variant: self.mean(experiment, variant, by) for variant in variants}
        if not means:
            raise NotRun(f"this profile has no variant to choose from in {experiment}")
        return (min if lowest else max)(means, key=means.__getitem__)
