"""The report's plots and tables."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table
from meteora.evaluation.baselines import BASELINES, PRECISION, RECALL, SIZE, Scores
from meteora.evaluation.poisoning import POISON_SELECTED, defence_scores
from meteora.rationales import Rationale, format_rationales
from meteora.reproduce.outcomes import Outcomes
from meteora.reproduce.profiles import Config

if TYPE_CHECKING:
    import matplotlib.figure

MARKERS = {"meteora": "*", "without DPO": "s", "without expansion": "^", "without verifier": "o"}


def _draw_recall(found: Outcomes, figure: "matplotlib.figure.Figure") -> None:
    parts = list(dict.fromkeys(found.parts.tolist()))
    for axes, part in zip(figure.subplots(1, len(parts), squeeze=False)[0], parts, strict=True):
        rows = found.parts == part
        for baseline in BASELINES:
            mean = found.curves(baseline).scores[rows].mean(axis=0)
            axes.plot(mean[:, SIZE], 100 * mean[:, RECALL], label=baseline)
        points = {arm: found.scores(arm)[rows].mean(axis=0) for arm in MARKERS}
        for arm, point in points.items():
            fill = "black" if arm == "meteora" else "none"
            style = {"marker": MARKERS[arm], "color": "black", "mfc": fill, "ms": 9, "ls": ""}
            axes.plot(point[SIZE], 100 * point[RECALL], label=arm, **style)
        widest = 1.6 * max(point[SIZE] for point in points.values())
        axes.set(title=part, xlabel="chunks of evidence", xlim=(0, widest), ylim=(0, 103))
    figure.axes[0].set_ylabel("recall, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def _recall_plot(found: Outcomes) -> Exhibit:
    caption = "Lines are the rankers' top k. A point above a line needs less evidence than it."
    size = (3.5 + 2.6 * len(set(found.parts)), 3.3)
    found.curves("random")  # raises now, not while drawing, if the baselines did not run
    return Figure(f"{found.suite}: recall and size", caption, partial(_draw_recall, found), size)


def _cell(scores: Scores) -> str:
    return f"{100 * scores[:, PRECISION].mean():.0f} / {100 * scores[:, RECALL].mean():.0f}"


def _retrieval_table(found: Outcomes) -> Exhibit:
    seen, table = found.labels("seen"), []
    for part in dict.fromkeys(found.parts.tolist()):
        for kind, rows in (("seen", seen), ("unseen", ~seen)):
            if (chosen := rows & (found.parts == part)).any():
                size = found.scores("meteora")[chosen, SIZE].mean()
                arms = [found.scores(arm) for arm in MARKERS]
                rankers = [found.at_equal_size(name, "meteora", chosen) for name in BASELINES]
                cells = [_cell(scores[chosen]) for scores in arms + rankers]
                count = chosen.sum() // found.seeds("selection")
                table.append([part, f"{count} {kind}", f"{size:.1f}", *cells])
    caption = (
        "Precision / recall, in %, on test documents. A question is seen if tuning met its wording "
        "in another document. The four rankers get METEORA's mean number of chunks."
    )
    header = ["Benchmark", "Questions", "Chunks", *MARKERS, *BASELINES]
    return Table(f"{found.suite}: seen and unseen questions", caption, header, table)


def _poisoning_table(found: Outcomes) -> Exhibit:
    table = []
    for attack, guards in (
        found.runs.finished(found.suite, "poisoning")[0].details["counts"].items()
    ):
        planted = np.count_nonzero(found.rows("poisoning", "passages", attack) != "")
        for guard in guards:
            counts = found.rows("poisoning", "counts", attack, guard)
            cells = [f"{100 * score:.1f}" for score in defence_scores(counts).values()]
            selected = f"{counts[:, POISON_SELECTED].sum()} of {planted}"
            cells = ["", "", "", "", cells[-1]] if attack == "clean" else [selected, *cells]
            table.append([attack, guard, *cells])
    caption = (
        "In %. False flags are the share of the genuine chunks selected that were flagged. "
        "Poison selected is out of the passages planted: evidence with no auxiliary verb cannot "
        "be negated. Both attacks reword the evidence, which favours an NLI verifier."
    )
    header = ["Attack", "Defence", "Poison selected", "Precision", "Recall", "F1", "False flags"]
    return Table(f"{found.suite}: poisoning", caption, header, table)


def _dpo_table(found: Outcomes) -> Exhibit:
    losses = ("training_loss", "validation_loss")
    table = [
        [str(run.unit.seed), str(epoch["epoch"])]
        + [f"{epoch[loss]:.3f}" if loss in epoch else "" for loss in losses]
        for run in found.runs.finished(found.suite, "dpo")
        for epoch in run.details["epochs"]
    ]
    caption = "The loss starts at log 2 = 0.693. The epoch with the lowest validation loss is kept."
    return Table(f"{found.suite}: DPO", caption, ["Seed", "Epoch", "Training", "Validation"], table)


def _first_rationales(found: Outcomes) -> Exhibit:
    written = found.runs.finished(found.suite, "selection")[0].details["rationales"]
    turns = [("question", str(found.labels("questions")[0]))]
    for generator in ("untuned", "tuned"):
        turns.append((generator, format_rationales(Rationale(**r) for r in written[generator][0])))
    return Dialogue(f"{found.suite}: rationales", "The first test question.", turns)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for suite in config.suites:
        for make in (
            _recall_plot,
            _retrieval_table,
            _poisoning_table,
            _dpo_table,
            _first_rationales,
        ):
            with suppress(NotRun):
                yield make(Outcomes(runs, suite))
