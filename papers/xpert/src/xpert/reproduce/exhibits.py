"""The report's plots and tables."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icml26.harness import Exhibit, Figure, NotRun, Runs, Table
from xpert.activation import Activation, commonness
from xpert.curves import draw_curves
from xpert.reproduce.claims import activation_of
from xpert.reproduce.profiles import Config
from xpert.reproduce.stages import DISTILLATION, MAIN_ARMS, METHOD, TEACHER, best_rate

if TYPE_CHECKING:
    import matplotlib.figure

TASKS = {"topic": "topic accuracy, %", "dialogue": "dialogue ROUGE-L"}


def _draw_activation(activation: Activation, figure: "matplotlib.figure.Figure") -> None:
    order = np.argsort(-commonness(activation.shares), axis=1)
    panels: Any = figure.subplots(1, len(activation.domains), sharey=True)
    for axes, domain, shares in zip(panels, activation.domains, activation.shares, strict=True):
        ordered = np.take_along_axis(shares, order, axis=1)
        image = axes.imshow(ordered, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.axvline(activation.active - 0.5, color="tab:red", linewidth=1)
        axes.set(title=domain, xlabel="experts, by commonness")
        axes.grid(False)
    panels[0].set(ylabel="layer")
    figure.colorbar(image, ax=panels, label="share of tokens")


def _activation(config: Config, runs: Runs, name: str) -> Iterator[Exhibit]:
    activation = activation_of(runs, name)
    caption = (
        f"Those left of the line are chosen. Two halves of the text agree on "
        f"{activation.stability().mean():.0%} of them; chance gives "
        f"{activation.active / activation.experts:.0%}."
    )
    yield Figure(f"{name}: the experts' use", caption, partial(_draw_activation, activation))


def _draw_curves(curves: dict[str, Any], figure: "matplotlib.figure.Figure") -> None:
    draw_curves(curves, *figure.subplots(1, 2))


def _training(config: Config, runs: Runs, name: str) -> Iterator[Exhibit]:
    suite = config.suites[name]
    arms = [*suite.rivals[:1], METHOD, *suite.rivals[1:]]
    for size in suite.sizes:
        experiment = f"{name}, {size}"
        found = {arm: runs.finished(experiment, arm) for arm in arms}
        rows = [
            [
                arm,
                f"{best_rate(config, runs, name, size, arm):g}",
                f"{runs.mean(experiment, arm, 'loss'):.3f}",
            ]
            for arm in arms
        ]
        caption = f"{found[METHOD][0].metrics['parameters']:,.0f} parameters; means over seeds."
        if DISTILLATION in arms:
            caption += (
                f" The teacher covers {runs.mean(name, TEACHER, 'coverage'):.1%} of the text."
            )
        yield Table(f"{experiment} target", caption, ["start", "rate", "held-out loss"], rows)
        curves = {
            a: np.mean([r.details["curve"] for r in each], axis=0) for a, each in found.items()
        }
        caption = "Held-out loss on a smaller sample than the table's, averaged over seeds."
        yield Figure(f"{experiment} target: curves", caption, partial(_draw_curves, curves))


def _tasks(config: Config, runs: Runs, name: str) -> Iterator[Exhibit]:
    mean = partial(runs.mean, f"{name}, tasks")
    rows = [
        [arm, *(f"{mean(arm, key):.1f}" for key in TASKS), f"{mean(arm, 'reply loss'):.3f}"]
        for arm in MAIN_ARMS
        if arm in (METHOD, *config.suites[name].rivals)
    ]
    rows.append(["chance", *(f"{mean(METHOD, f'{key} by chance'):.1f}" for key in TASKS), ""])
    caption = "Chance is the commonest topic, and the same replies dealt to other prompts."
    yield Table(
        f"{name}: after fine-tuning", caption, ["start", *TASKS.values(), "reply loss"], rows
    )


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for name in config.suites:
        for make in (_activation, _training, _tasks):
            with suppress(NotRun):
                yield from make(config, runs, name)
