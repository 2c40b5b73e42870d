"""The report's plots and tables."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bespoke.defaults import Context
from bespoke.judging.verdicts import MEASURES
from bespoke.reproduce.profiles import Config
from bespoke.reproduce.stages import CHOICES, NOISES, PUBLISHED, SELECTIONS, TWINS
from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table

if TYPE_CHECKING:
    import matplotlib.figure


def _bars(
    scores: dict[str, float], label: str, form: str, figure: "matplotlib.figure.Figure"
) -> None:
    axes: Any = figure.subplots()
    axes.bar_label(axes.barh(list(scores), list(scores.values())), fmt=form, padding=3)
    axes.invert_yaxis()
    axes.set(xlabel=label)
    axes.margins(x=0.1)


def _selection(config: Config, runs: Runs, name: str) -> Iterator[Exhibit]:
    scores = {variant: runs.mean(name, variant, "score") for variant in SELECTIONS}
    caption = "The last two expand the query. Here the most recent session is just the last listed."
    yield Figure(
        f"Choosing sessions: {name}", caption, partial(_bars, scores, "nDCG@10", "%.3f"), (7, 2.4)
    )


def _choices(config: Config, runs: Runs) -> Iterator[Exhibit]:
    scores = {str(each): runs.mean(CHOICES, each, "score") for each in (*Context, *NOISES)}
    caption = "Chance is 25%. Only the last two search, both with selected history."
    draw = partial(_bars, scores, "accuracy, %", "%.1f")
    yield Figure(f"User context: {config.choice_set}", caption, draw, (7, 3.6))


def _twins(config: Config, runs: Runs) -> Iterator[Exhibit]:
    found = runs.finished(TWINS, TWINS)[0].details
    rows = [
        [MEASURES[key], str(len(pairs)), *(f"{x:.2f}" for x in np.mean([*pairs.values()], axis=0))]
        for key, pairs in found["scores"].items()
    ]
    caption = "Mean scores from 1 to 5, and recall in percent. The data is model-labelled."
    yield Table("The judge on degraded twins", caption, ["measure", "users", "ideal", "twin"], rows)
    turns = [("rubric", found["rubric"])]
    yield Dialogue("The first rubric", "As the judge wrote it from one scored response.", turns)


def _published(config: Config, runs: Runs) -> Iterator[Exhibit]:
    found = {each.value: runs.finished(PUBLISHED, each)[0].metrics for each in Context}
    rows = [
        [name, *(f"{metrics[key]:.2f}" if key in metrics else "" for key in (*MEASURES, "failed"))]
        for name, metrics in found.items()
    ]
    caption = "The paper's best, o3 with selected-query-profile, averages 62.48."
    yield Table(
        f"Scores on {config.published.data}",
        caption,
        ["context", *MEASURES.values(), "not scored"],
        rows,
    )


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    makers: list[Any] = [partial(_selection, name=name) for name in config.selection_sets]
    for make in (*makers, _choices, _twins, _published):
        with suppress(NotRun):
            yield from make(config, runs)
