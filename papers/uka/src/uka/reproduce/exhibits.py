"""The report's plots, tables and dialogues."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table
from uka.defaults import Method
from uka.lessons import GIVEN as SEEDED
from uka.reproduce.mechanisms import LABELS
from uka.reproduce.profiles import Config
from uka.reproduce.stages import CRITIC, GIVEN, MECHANISMS, SAID, WRITTEN

if TYPE_CHECKING:
    import matplotlib.figure

COLUMNS = {
    "score": "final score",
    "success": "success, %",
    "turns": "turns",
    "referred": "referred",
    "training_turns": "training turns",
    "lessons": "lessons",
    "turns_with_two_hypotheses": "test turns with two hypotheses",
}
SHOWN = 2


def _draw_belief(marks: dict[str, Any], figure: "matplotlib.figure.Figure") -> None:
    panels: Any = figure.subplots(1, 2, sharey=True)
    for axes, (kind, labels) in zip(panels, LABELS.items(), strict=True):
        for probe, own in marks.items():
            means = np.mean(own[kind], axis=0)
            axes.plot(messages := range(1, len(means) + 1), means, "o-", label=probe)
        axes.axhline(100 / len(labels), color="grey", linestyle=":", label="chance")
        axes.set(title=kind, xlabel="the seeker's message", xticks=messages, ylim=(0, 100))
    panels[0].set(ylabel="found, %")
    panels[1].legend()


def _belief(runs: Runs) -> Iterator[Exhibit]:
    names = {GIVEN: "hypotheses given", WRITTEN: "hypotheses written", SAID: "the seeker's words"}
    marks = {name: dict(runs.finished(MECHANISMS, each)[0].details) for each, name in names.items()}
    caption = (
        "Hypotheses are given, one for each label, or written by the agent. The control holds no "
        "belief: it takes the label nearest in embedding to what the seeker has said."
    )
    yield Figure("The belief as turns pass", caption, partial(_draw_belief, marks), (7, 2.8))


def _critic(runs: Runs) -> Iterator[Exhibit]:
    rows, table = runs.finished(MECHANISMS, CRITIC)[0].details["rows"], []
    for rating in sorted({row[2] for row in rows}):
        own = [row[1] for row in rows if row[2] == rating]
        table.append([str(rating), str(len(own)), f"{np.mean(own):+.2f}"])
    header, caption = ["rating", "count", "mean reward"], "Seekers rated from 1, the worst, to 5."
    yield Table("The critic and the seekers' ratings", caption, header, table)


def _methods(name: str, runs: Runs) -> Iterator[Exhibit]:
    arms = dict.fromkeys(run.unit.variant for run in runs if run.unit.experiment == name)
    rows = []
    for arm in arms:
        with suppress(NotRun):
            rows.append([arm, *(f"{round(runs.mean(name, arm, key), 2):g}" for key in COLUMNS)])
    if not rows:
        return
    caption = "A model plays the user, and a model scores. Uncertainty needs two hypotheses."
    yield Table(f"Methods on {name}", caption, ["method", *COLUMNS.values()], rows)


def _samples(runs: Runs) -> Iterator[Exhibit]:
    """Only of the example, as ESConv's words are not ours to pass on."""
    details = runs.finished("example", Method.uka)[0].details
    for each in details["dialogues"][:SHOWN]:
        turns = [("user", each["opening"])]
        for turn in each["turns"]:
            turns += [(f"belief, {own['chance']:.0%}", own["hypothesis"]) for own in turn["belief"]]
            turns += [("agent", turn["reply"]), (f"user, at {turn['score']:.0f}", turn["answer"])]
        caption = f"Hidden from the agent: {each['situation']} The need: {each['need']}."
        yield Dialogue(f"Dialogue {each['id']}", caption, turns)
    rows = [row for row in details["lessons"] if row[2] != SEEDED][: 3 * SHOWN]
    yield Table("The first lessons", "On the example.", ["anchor", "lesson", "outcome"], rows)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    tables = (partial(_methods, name) for name in config.contests)
    makers: list[Any] = [_belief, _critic, *tables, _samples]
    for make in makers:
        with suppress(NotRun):
            yield from make(runs)
