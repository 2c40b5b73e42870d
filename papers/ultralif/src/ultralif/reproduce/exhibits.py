"""The report's tables and plots."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

import numpy as np

from icml26.harness import Exhibit, Figure, NotRun, Runs, Table
from ultralif.datasets import BENCHMARKS
from ultralif.reproduce import published
from ultralif.reproduce.experiments import Arm, all_arms, best, plain_arms
from ultralif.reproduce.profiles import DEFINITIONS, Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

FAMILY_COLOURS = {"Ultra, code": "C0", "Ultra, paper": "C1", "baseline": "C7", "control": "C2"}


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    finished = {(run.unit.experiment, run.unit.variant) for run in runs if run.status == "ok"}
    arms = [arm for arm in all_arms(config) if (arm.experiment, arm.variant) in finished]
    datasets = [name for name in config.datasets if any(arm.dataset == name for arm in arms)]
    if not datasets:
        return
    by_dataset = {name: [arm for arm in arms if arm.dataset == name] for name in datasets}
    wide = max(6, 2.3 * len(datasets))
    yield Figure(
        "Accuracy against energy",
        "With hard spikes, and every synapse counted at 0.9 pJ, the input layer's too. Each point "
        "is one arm's mean over seeds. The lower row is the paper's measure, which counts only the "
        "hidden layer's soft spikes; its lines follow the sparsity penalty.",
        partial(_draw_energy, runs, by_dataset),
        (wide, 5.4),
    )
    yield Figure(
        "Temperature over training",
        "The learned ε at T=1, from its start at 1: the mean over seeds, and their range.",
        partial(_draw_eps, runs, by_dataset),
        (wide, 3),
    )
    with suppress(NotRun):
        yield _rasters(config, runs, max(datasets[::-1], key=lambda d: config.steps_for(d)[-1]))
    for steps in sorted({arm.steps for arm in arms}):
        yield _accuracy_table(runs, [arm for arm in arms if arm.steps == steps], steps)
    if len(config.learning_rates) > 1:
        yield _learning_rates(config, runs, arms)


def _options(arm: Arm) -> str:
    return arm.variant.partition(" ")[2]


def _family(arm: Arm) -> str:
    if arm.neuron.is_ultra:
        return f"Ultra, {arm.definition}"
    return "control" if arm.neuron.has_eps else "baseline"


def _shared_legend(canvas: "Canvas", columns: int) -> None:
    entries: dict[str, Any] = {}
    for axes in canvas.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        labels = sorted(entries)
        canvas.legend(
            [entries[k] for k in labels], labels, loc="outside lower center", ncols=columns
        )


def _draw_energy(runs: Runs, by_dataset: dict[str, list[Arm]], canvas: "Canvas") -> None:
    grid = canvas.subplots(2, len(by_dataset), squeeze=False)
    all_steps = sorted({arm.steps for arms in by_dataset.values() for arm in arms})
    for (dataset, arms), (upper, lower) in zip(by_dataset.items(), grid.T, strict=True):
        paths: dict[Arm, list[tuple[float, float, float]]] = {}
        for arm in (arm for arm in arms if not arm.fixed_eps):
            style = {
                "color": FAMILY_COLOURS[_family(arm)],
                "marker": "os^Dv"[all_steps.index(arm.steps) % 5],
                "s": 20,
                "alpha": 0.8,
                "label": f"{_family(arm)}, T={arm.steps}",
            }
            upper.scatter(
                arm.mean(runs, "hard_energy_nj"), arm.mean(runs, "hard_accuracy"), **style
            )
            point = arm.steps * arm.mean(runs, "spike_rate"), arm.mean(runs, "accuracy")
            lower.scatter(*point, **style)
            paths.setdefault(replace(arm, sparsity=0.0), []).append((arm.sparsity, *point))
        for path in paths.values():
            lower.plot(*np.array(sorted(path))[:, 1:].T, color="black", linewidth=0.7, zorder=0)
        upper.set(title=dataset, xlabel="energy per sample, nJ")
        upper.set_xlim(0, 1.1 * upper.dataLim.x1)
        lower.set(xlabel="T × spike rate", xscale="log", xlim=(0.1, 1.5 * all_steps[-1]))
        lower.xaxis.set_major_formatter("{x:g}")
        lower.xaxis.set_minor_formatter("")
    grid[0, 0].set_ylabel("accuracy with hard spikes, %")
    grid[1, 0].set_ylabel("accuracy with soft spikes, %")
    _shared_legend(canvas, 3 + any(_family(arm) == "control" for arm in arms))


def _draw_eps(runs: Runs, by_dataset: dict[str, list[Arm]], canvas: "Canvas") -> None:
    row = canvas.subplots(1, len(by_dataset), squeeze=False)[0]
    for (dataset, arms), axes in zip(by_dataset.items(), row, strict=True):
        for arm in arms:
            if arm.steps > 1 or arm.sparsity or arm.fixed_eps or not arm.neuron.is_ultra:
                continue
            finished = runs.finished(arm.experiment, arm.variant)
            curves = np.array([[1, *run.details["eps"]] for run in finished])
            colour = f"C{list(type(arm.neuron)).index(arm.neuron)}"
            dashes = "-" if arm.definition == "code" else "--"
            axes.plot(curves.mean(0), dashes, color=colour, linewidth=1.2, label=arm.variant)
            epochs = range(curves.shape[1])
            axes.fill_between(epochs, curves.min(0), curves.max(0), color=colour, alpha=0.12, lw=0)
        axes.set(title=dataset, xlabel="epoch")
    row[0].set_ylabel("ε")
    _shared_legend(canvas, 4)


def _rasters(config: Config, runs: Runs, dataset: str) -> Figure:
    steps = config.steps_for(dataset)[-1]
    arms = plain_arms(config, dataset, steps)
    families = (*(f"Ultra, {definition}" for definition in DEFINITIONS), "baseline")
    shown = [best(runs, [arm for arm in arms if _family(arm) == family]) for family in families]
    rasters = {arm.variant: runs.get(arm.experiment, arm.variant, 0).details for arm in shown}
    if not all(rasters.values()):
        raise NotRun("seed 0 did not finish")

    def draw(canvas: "Canvas") -> None:
        grid = canvas.subplots(2, len(shown), sharex=True, sharey=True)
        for (variant, details), column in zip(rasters.items(), grid.T, strict=True):
            for axes, (mode, spikes) in zip(column, details["raster"].items(), strict=True):
                image = axes.imshow(spikes, cmap="Greys", vmin=0, vmax=1, aspect="auto")
                axes.set_title(f"{variant}, {mode}: rate {np.mean(spikes):.2f}")
            column[-1].set_xlabel("hidden neuron")
        for axes in grid[:, 0]:
            axes.set_ylabel("time step")
        canvas.colorbar(image, ax=grid, label="spike value", shrink=0.7)

    caption = (
        f"The hidden layer's answer to one test sample of {dataset} at T={steps}, for the best "
        "neuron of each family. Grey cells are fractions of a spike, which no chip can send."
    )
    return Figure("Spike rasters", caption, draw, (10, 4))


def _accuracy_table(runs: Runs, arms: list[Arm], steps: int) -> Table:
    def cell(arm: Arm) -> str:
        soft = list(arm.scores(runs, "accuracy").values())
        spread = f" ± {stdev(soft):.1f}" if len(soft) > 1 else ""
        figure = published.accuracy(BENCHMARKS[arm.dataset].stands_for, arm.neuron, steps)
        comparable = figure and arm.definition == "code" and not _options(arm)
        beside = f" ({figure:.1f})" if comparable else ""
        return f"{fmean(soft):.1f}{spread} / {arm.mean(runs, 'hard_accuracy'):.1f}{beside}"

    cells = {(arm.variant, arm.dataset): cell(arm) for arm in arms}
    datasets = list(dict.fromkeys(arm.dataset for arm in arms))
    ablations_last = sorted(arms, key=_options)
    variants = dict.fromkeys(arm.variant for arm in ablations_last)
    return Table(
        f"Accuracy at T={steps}",
        "Test accuracy in %: soft spikes ± their standard deviation over seeds / hard spikes. In "
        "brackets is the published figure, on the complete data set (on SHD for fsdd).",
        ("Neuron", *datasets),
        [(name, *(cells.get((name, dataset), "") for dataset in datasets)) for name in variants],
    )


def _learning_rates(config: Config, runs: Runs, arms: list[Arm]) -> Table:
    rates, chosen = sorted(config.learning_rates), Counter[tuple[str, str, int]]()
    for arm in arms:
        if not arm.sparsity and arm.steps <= (config.tuned_steps or arm.steps):
            index = int(np.argmin(np.abs(np.array(rates) - arm.mean(runs, "learning_rate"))))
            chosen[arm.experiment, "Ultra" if arm.neuron.is_ultra else "other", index] += 1
    return Table(
        "Learning rates",
        "How many Ultra neurons / other neurons chose each rate on validation data. Those in the "
        "first or last column might do better outside this grid.",
        ("Experiment", *(f"{rate:g}" for rate in rates)),
        [
            (
                name,
                *(
                    f"{chosen[name, 'Ultra', i]} / {chosen[name, 'other', i]}"
                    for i in range(len(rates))
                ),
            )
            for name in dict.fromkeys(name for name, _, _ in chosen)
        ],
    )
