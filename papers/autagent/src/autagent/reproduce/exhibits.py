"""The report's plots and tables."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from autagent.reproduce.measures import PROMPTED, SINGLE, accuracy, calls, resolved, tools_of
from autagent.reproduce.profiles import Config
from autagent.reproduce.stages import COSTLY, POLICIES, POLICY, REWARDS, TEST
from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table

if TYPE_CHECKING:
    import matplotlib.figure

ARMS = ("none", "random", SINGLE, PROMPTED, "all", *POLICIES, "oracle")
SMOOTHING = 20


def _label(arm: str) -> str:
    return f"policy: {arm}" if arm in POLICIES else arm


def _bars(scores: dict[str, list[float]], figure: "matplotlib.figure.Figure") -> None:
    panels: Any = figure.subplots(1, 2, sharey=True)
    colours = ["C1" if arm in POLICIES else "C0" for arm in ARMS]
    for axes, (title, values), form in zip(panels, scores.items(), ("%.1f", "%.2f"), strict=True):
        axes.bar_label(axes.barh([*map(_label, ARMS)], values, color=colours), fmt=form, padding=3)
        axes.set(xlabel=title)
        axes.margins(x=0.12)
    panels[0].invert_yaxis()


def _strategies(runs: Runs, name: str) -> Exhibit:
    scores = {
        title: [float(measure(runs, name, TEST, arm).mean()) for arm in ARMS]
        for title, measure in (("accuracy, %", accuracy), ("calls a question", calls))
    }
    caption = (
        f"Chance is {runs.finished(name, TEST)[0].details['chance']:.0f}%, and the best single "
        f"tool is {resolved(runs, name, SINGLE)}. The oracle knows the answer, and profits from "
        "lucky guesses."
    )
    return Figure(f"Ways to choose tools: {name}", caption, partial(_bars, scores), (8, 3.4))


def _kinds(runs: Runs, name: str) -> Exhibit:
    kinds, rows = np.array(runs.finished(name, TEST)[0].details["kinds"]), []
    for kind in sorted(set(kinds)):
        own = kinds == kind
        marks = (accuracy(runs, name, TEST, arm)[:, own].mean() for arm in ("none", "all", POLICY))
        row = [str(kind), str(own.sum()), *(f"{mark:.0f}" for mark in marks)]
        for arm in (POLICY, COSTLY):
            seeds = tools_of(runs, name, TEST, arm)
            seen = Counter(" + ".join(seed[at]) for seed in seeds for at in np.flatnonzero(own))
            ((subset, count),) = seen.most_common(1)
            row.append(f"{subset or 'none'} ({count / seen.total():.0%})")
        rows.append(row)
    header = ["kind", "questions", "no tool", "all", "policy", "its choice", "with a cost"]
    caption = "Accuracy in percent, and the subset that was chosen most often."
    return Table(f"By kind of question: {name}", caption, header, rows)


def _curves(curves: dict[str, Any], figure: "matplotlib.figure.Figure") -> None:
    panels: Any = figure.subplots(1, 3)
    titles = ("share of samples right", "calls a sample", "share of groups with no gradient")
    for reward, steps in curves.items():
        window = min(SMOOTHING, len(steps))
        for axes, title, values in zip(panels, titles, steps.T, strict=True):
            smooth = np.convolve(values, np.ones(window) / window, "valid")
            style = ":" if reward == "correctness" else "-"
            axes.plot(range(window, len(steps) + 1), smooth, style, label=reward)
            axes.set(xlabel="step", ylabel=title)
    panels[0].legend()


def _training(runs: Runs, name: str) -> Exhibit:
    curves = {
        reward: np.mean(
            [
                [(step["accuracy"], step["calls"], step["silent"]) for step in run.details["steps"]]
                for run in runs.finished(name, reward)
            ],
            axis=0,
        )
        for reward in REWARDS
    }
    caption = "Means over seeds. Centring makes the differential and correctness rewards one."
    return Figure(f"Training: {name}", caption, partial(_curves, curves), (9, 2.8))


def _samples(runs: Runs, name: str) -> Exhibit:
    turns = runs.finished(name, TEST)[0].details["samples"]
    return Dialogue(f"The first test questions: {name}", "With the first seed's policy.", turns)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for name in config.sets:
        for make in (_strategies, _kinds, _training, _samples):
            with suppress(NotRun):
                yield make(runs, name)
