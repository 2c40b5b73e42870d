"""The report's plots and tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from dualreform.reproduce.outcomes import UNTAUGHT, Outcomes
from dualreform.reproduce.profiles import Config
from dualreform.reproduce.stages import FIRST
from icml26.harness import Exhibit, Figure, NotRun, Runs, Table

if TYPE_CHECKING:
    import matplotlib.figure

SHOWN = ("raw query", "before training", "dualreform")

Maker = Callable[[Outcomes, Sequence[str]], Exhibit]


def _draw(
    scores: dict[str, float],
    rounds: Sequence[float],
    untrained: float | None,
    figure: "matplotlib.figure.Figure",
) -> None:
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    colours = ["C0" if name == "dualreform" else "0.7" for name in scores]
    left.bar_label(left.barh(list(scores), list(scores.values()), color=colours), fmt=" %.1f")
    left.set(xlabel="test MRR", xlim=(0, 110))
    left.invert_yaxis()
    right.plot(rounds, marker="o", label="refined by the rewriter")
    right.axhline(rounds[0], color="0.3", linestyle="--", label="not refined")
    if untrained is not None:
        right.axhline(untrained, color="C1", linestyle=":", label="by an untrained model")
    right.set(xlabel="round", xticks=range(len(rounds)), ylim=(0, 103))
    right.set_ylabel("references that hold gold, %")
    right.legend(loc="lower right")


def _plot(controls: bool, found: Outcomes, systems: Sequence[str]) -> Exhibit:
    scores = {system: float(found.mrr(system).mean()) for system in systems}
    rounds = found.accuracy_by_round().mean(axis=1)
    untrained = float(found.untrained_accuracy().mean()) if controls else None
    caption = "Left: each way to make the query. Right: the training turns' pseudo references."
    draw = partial(_draw, scores, rounds.tolist(), untrained)
    return Figure(f"{found.suite}: retrieval and references", caption, draw)


def _scores(found: Outcomes, systems: Sequence[str]) -> Exhibit:
    names = list(found.tested("raw query")[0]["means"])
    rows = [
        [
            found.variant(system),
            *(
                f"{fmean(seed['means'][name] for seed in found.tested(system)):.1f}"
                for name in names
            ),
        ]
        for system in systems
    ]
    caption = f"On {len(found.groups('test')):,} test turns."
    return Table(f"{found.suite}: every metric", caption, ["query", *names], rows)


def _samples(found: Outcomes, systems: Sequence[str]) -> Exhibit:
    rows = list(zip(*(found.tested(system)[0]["samples"] for system in SHOWN), strict=True))
    return Table(f"{found.suite}: rewrites", "Evenly spaced test turns.", SHOWN, rows)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for name, suite in config.suites.items():
        gold = ["gold"] if suite.controls else []
        systems = (*UNTAUGHT, FIRST, *suite.ablations, "dualreform", *gold)
        makers: list[Maker] = [partial(_plot, suite.controls), _scores]
        if suite.setup.source == "geography":  # other people's questions are not ours to copy
            makers.append(_samples)
        for make in makers:
            with suppress(NotRun):
                yield make(Outcomes(runs, name), systems)
