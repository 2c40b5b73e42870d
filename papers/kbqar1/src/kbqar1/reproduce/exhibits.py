"""The report's plots, tables and sample episodes."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table
from icml26.optimisation import loss_curve
from kbqar1.reproduce.outcomes import ARMS, Outcomes
from kbqar1.reproduce.profiles import Config
from kbqar1.reproduce.stages import METHOD, START

if TYPE_CHECKING:
    import matplotlib.figure

POINTS = 12


def _draw(histories: dict[str, Any], figure: "matplotlib.figure.Figure") -> None:
    titles = {"f1": "F1 of the rollouts", "equal_groups": "groups with equal rewards, %"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for arm, history in histories.items():
            steps = loss_curve(range(1, len(history) + 1), POINTS)
            values = loss_curve([100 * step[key] for step in history], POINTS)
            axes.plot(steps, values, label=arm, linewidth=2.5 if arm == METHOD else 1.2)
        axes.set(xlabel="step", ylabel=title)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def _curves(found: Outcomes) -> Iterator[Exhibit]:
    histories = {arm: found.details(arm)[0]["history"] for arm in (METHOD, *ARMS[1:])}
    caption = "On training questions. A group whose rollouts all earn the same teaches nothing."
    yield Figure(f"{found.suite}: reinforcement", caption, partial(_draw, histories))


def _scores(found: Outcomes) -> Iterator[Exhibit]:
    subsets = ["", *found.subsets()]
    rows = [
        [
            arm,
            *(f"{found.scores(arm)[found.rows(subset)].mean():.1f}" for subset in subsets),
            f"{found.scores(arm, 'absent relation').mean():.1f}",
            *(
                f"{found.runs.mean(found.suite, found.variant(arm), n):.1f}"
                for n in ("broken query", "turns")
            ),
        ]
        for arm in (START, *ARMS, METHOD)
    ]
    counted = [f"{subset or 'all'} ({found.rows(subset).sum()})" for subset in subsets]
    header = ["policy", *counted, "proposes an absent relation, %", "its query has one, %", "turns"]
    yield Table(
        f"{found.suite}: test F1", "With the number of questions of each sort.", header, rows
    )


def _episodes(found: Outcomes) -> Iterator[Exhibit]:
    for number, said in enumerate(found.details(METHOD)[0]["samples"], 1):
        speakers = itertools.chain(["user"], itertools.cycle(["policy", "environment"]))
        turns = [(who, text.strip()) for who, text in zip(speakers, said, strict=False) if text]
        caption = "One of the first test episodes in which a relation was not there."
        yield Dialogue(f"{found.suite}: episode {number}", caption, turns)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for name, suite in config.suites.items():
        generated = suite.parts == ("world",)  # other people's questions are not ours to copy
        for make in (_scores, _curves, *([_episodes] if generated else [])):
            with suppress(NotRun):
                yield from make(Outcomes(runs, name))
