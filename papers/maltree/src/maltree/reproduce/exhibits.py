"""The tables and plots of the report."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from icml26.harness import Exhibit, Figure, NotRun, Runs, Table
from maltree.reproduce.profiles import Config
from maltree.reproduce.stages import ARMS, METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PUBLISHED = {
    "nj": {"built": "81.1", "earliest": "87.1", "midpoint": "63.1", "no outliers": "88.5"},
    "upgma": {"built": "86.0", "earliest": "60.1", "midpoint": "56.2", "no outliers": "–"},
}
FAMILIES_PLOTTED = 30


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for make in (_rootings, _dates, _case, _rates, _simulation_table, _simulation_plot):
        with suppress(NotRun):
            yield make(runs)


def _corpus(runs: Runs, variant: str) -> Any:
    return runs.finished("corpus", variant)[0].details


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def _rootings(runs: Runs) -> Table:
    rows = []
    for method in METHODS:
        for name, check in _corpus(runs, method)["validation"].items():
            year, day, fit = check["by_year"], check["by_day"], check["root_to_tip"]
            shares = [
                year[key]
                for key in ("with_ties", "reversed_with_ties", "shuffled_with_ties", "ties")
            ]
            rows.append(
                [
                    f"{method.upper()}, {name}",
                    PUBLISHED[method][name],
                    *map(_percent, shares),
                    *(f"{_percent(s['untied'])} of {s['untied_pairs']:,}" for s in (year, day)),
                    f"{fit['correlation']:+.2f}" if fit else "–",
                ]
            )
    header = ["Tree", "Published", "With ties", "Time reversed", "Shuffled dates", "Ties"]
    return Table(
        "Temporal consistency on the dated corpus",
        "In percent of sibling pairs. UPGMA gives siblings equal branches, so all its pairs tie. "
        "Moving the root touches at most one pair. The tree without outliers is rooted at the "
        "earliest sample.",
        [*header, "Untied, by year", "Untied, by day", "Root to tip, r"],
        rows,
    )


def _dates(runs: Runs) -> Figure:
    details = _corpus(runs, "nj")

    def draw(canvas: "Canvas") -> None:
        left, right = canvas.subplots(1, 2)
        pairs, start = details["pairs"]["earliest"], np.zeros(2)
        for outcome, name, colour in ((1, "right", "C2"), (0, "tie", "0.75"), (-1, "wrong", "C3")):
            shares = [100 * np.mean(np.equal(pairs[key], outcome)) for key in ("by_day", "by_year")]
            bars = left.barh(["by day", "by year"], shares, 0.6, start, color=colour, label=name)
            left.bar_label(bars, fmt="%.0f", label_type="center")
            start += shares
        left.set(xlabel="% of sibling pairs", xlim=(0, 100), ylim=(-0.5, 1.8))
        left.legend(ncols=3, loc="upper center", frameon=False)
        cells = right.hexbin(
            details["tips"]["year"], details["tips"]["depth"], gridsize=35, mincnt=1, bins="log"
        )
        canvas.colorbar(cells, ax=right, label="samples", format="%d")
        right.ticklabel_format(useOffset=False)
        right.locator_params(axis="x", nbins=4)
        right.set(xlabel="first seen", ylabel="distance from the root")

    caption = "The NJ tree, rooted at the earliest sample. The paper's score is right plus tie."
    return Figure("Do branches follow dates?", caption, draw)


def _case(runs: Runs) -> Table:
    case = _corpus(runs, "nj")["case"]
    parent, child = case["families"]
    return Table(
        f"{parent} and {child} in the family graph",
        "The NJ tree under each rooting. The paper keeps each family's lightest outgoing edge. "
        "Families of every size take part.",
        ["Root", "Their edge", f"Lightest edge from {parent}", f"Lightest edge into {child}"],
        [
            [
                name,
                f"{parent} → {child}" if graph["forward"] else f"{child} → {parent}",
                *(", ".join(graph[side]) or "none" for side in ("outgoing", "incoming")),
            ]
            for name, graph in case["graphs"].items()
        ],
    )


def _rates(runs: Runs) -> Figure:
    rates = [rate for rate in _corpus(runs, "rates")["rates"] if rate["drift"]]
    largest = sorted(rates, key=lambda rate: -rate["samples"])[:FAMILIES_PLOTTED]
    return Figure(
        "Drift by family",
        "The largest families, with 95% intervals. Drift is the paper's rate, and is high in any "
        "diverse family; the trend is how fast distance grows with the time between samples.",
        partial(_draw_rates, [rate for rate in reversed(rates) if rate in largest]),
        (9, 1.5 + 0.16 * len(largest)),
    )


def _draw_rates(rates: list[Any], canvas: "Canvas") -> None:
    names = [rate["family"] for rate in rates]
    for axes, kind in zip(canvas.subplots(1, 2, sharey=True), ("drift", "trend"), strict=True):
        value, low, high = ([rate[kind][key] for rate in rates] for key in ("value", "low", "high"))
        axes.hlines(names, low, high)
        axes.plot(value, names, "o", markersize=3)
        axes.axvline(0, color="0.6", linewidth=0.8)
        axes.set_xlabel(f"{kind}, distance a year")
        axes.tick_params(axis="y", labelsize=8)


def _simulation_table(runs: Runs) -> Table:
    def mean(arm: str, metric: str, digits: int = 1) -> str:
        try:
            return f"{runs.mean('simulation', arm, metric):.{digits}f}"
        except KeyError:
            return "–"

    scores = ("rf_nj", "rf_upgma", "accuracy", "with_ties", "untied", "descent")
    rates = ("drift_correlation", "trend_correlation")
    rows = [
        [arm, *(mean(arm, name) for name in scores), *(mean(arm, name, 2) for name in rates)]
        for arm in ARMS
    ]
    rows.append(["the true tree", *(mean("fused", f"true_tree_{name}") for name in scores + rates)])
    return Table(
        "Each view on simulated programs",
        "Means over histories, in percent but for the rank correlations with the true edit rate. "
        "RF is the Robinson–Foulds distance to the true tree, of whose inner branches "
        f"{mean('fused', 'invisible_branches')}% carry no edit and so cannot be found.",
        [
            "Features", "RF, NJ", "RF, UPGMA", "Family accuracy", "Consistency with ties",
            "Untied, by day", "Descent direction", "Drift", "Trend",
        ],
        rows,
    )  # fmt: skip


def _simulation_plot(runs: Runs) -> Figure:
    distances = {
        method: [list(runs.scores("simulation", arm, f"rf_{method}").values()) for arm in ARMS]
        for method in METHODS
    }

    def draw(canvas: "Canvas") -> None:
        axes = canvas.subplots()
        for shift, (method, arms) in zip((-0.12, 0.12), distances.items(), strict=True):
            places = [place + shift for place, values in enumerate(arms) for _ in values]
            axes.plot(places, np.concatenate(arms), "o", alpha=0.6, label=method.upper())
        axes.set_xticks(range(len(ARMS)), ARMS)
        axes.set(ylabel="Robinson–Foulds distance, %", ylim=(0, 104))
        axes.legend(loc="lower right", frameon=False)

    return Figure(
        "Distance to the true tree", "One dot a simulated history; lower is better.", draw
    )
