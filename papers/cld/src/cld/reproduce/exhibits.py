"""The report's figures and tables."""

from collections.abc import Iterator
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from cld.error_rates import cer, wer
from cld.reproduce.experiments import DIALECT, FINE_TUNED, Arena, arenas
from cld.reproduce.heads import ABLATIONS, CONVEX, RIVALS
from cld.reproduce.profiles import Config
from icml26.harness import Exhibit, Figure, NotRun, Runs, Table

if TYPE_CHECKING:
    import matplotlib.figure


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for arena in arenas(config):
        for exhibit in (_curves, _accuracies, _locales, _transcripts, _solver):
            with suppress(NotRun):
                yield exhibit(arena, runs)


def _accuracy(arena: Arena, runs: Runs, setting: int | str, arm: str, locale: str = "") -> float:
    clips = arena.pool(runs).clips
    marks = arena.correct(runs, setting, arm).items()
    chosen = [right for row, right in marks if locale in ("", clips[row].locale)]
    return 100 * fmean(chosen) if chosen else np.nan


def _curves(arena: Arena, runs: Runs) -> Figure:
    sizes = sorted(arena.study.sizes)
    accuracies = {
        arm: [_accuracy(arena, runs, size, arm) for size in sizes]
        for arm in (CONVEX, *RIVALS, *arena.detectors)
    }
    radii = {bound: arena.certified_radii(runs, bound)[1] for bound in ("pairwise", "paper")}

    def draw(figure: "matplotlib.figure.Figure") -> None:
        left, right = figure.subplots(1, 2)
        for arm, scores in accuracies.items():
            if arm in arena.detectors:
                style = "--" if arm == "whisper" else ":"
                left.axhline(scores[0], color="black", linestyle=style, linewidth=1, label=arm)
            else:
                left.plot(sizes, scores, "o-", linewidth=2.5 if arm == CONVEX else 1, label=arm)
        left.set(xscale="log", xlabel="training clips a language", ylabel="accuracy (%)")
        left.set_xticks(sizes, list(map(str, sizes)))
        left.minorticks_off()
        left.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        grid = np.linspace(0, max(radii["pairwise"].max(), 1), 200)
        for bound, values in radii.items():
            right.plot(grid, 100 * (values > grid[:, None]).mean(axis=1), label=f"{bound} bound")
        right.set(xlabel="radius (% of the features' spread)", ylabel="certified accuracy (%)")
        right.set_ylim(0, 100)
        right.legend()

    caption = (
        f"Right: the convex head at {arena.study.main_size} clips a language. The spread is the "
        "root-mean-square distance of the training features from their mean."
    )
    return Figure(f"Accuracy and certificates on {arena.name}", caption, draw)


def _accuracies(arena: Arena, runs: Runs) -> Table:
    sizes, main = arena.study.sizes, arena.study.main_size
    rows = []
    for arm in (CONVEX, *RIVALS, *arena.detectors):
        scores = [f"{_accuracy(arena, runs, size, arm):.1f}" for size in sizes]
        trained = arm not in arena.detectors
        seconds = f"{runs.mean(arena.experiment(main), arm, 'seconds'):.3f}" if trained else ""
        rows.append([arm, *scores, seconds])
    encoding = arena.encoding(runs).metrics
    caption = (
        f"Test accuracy (%), by training clips a language. Seconds are for one fit at {main} "
        f"clips, once compiled; encoding adds {encoding['seconds'] / encoding['clips']:.2f} s each."
    )
    with suppress(NotRun):
        seconds = f"{runs.mean(arena.experiment(min(sizes)), FINE_TUNED, 'seconds'):.1f}"
        score = f"{_accuracy(arena, runs, min(sizes), FINE_TUNED):.1f}"
        rows.append([FINE_TUNED, *(score if size == min(sizes) else "" for size in sizes), seconds])
        caption += f" Fine-tuning is timed at {min(sizes)} clips, and tested on fewer folds."
    return Table(f"Detectors on {arena.name}", caption, ["", *map(str, sizes), "Seconds"], rows)


def _locales(arena: Arena, runs: Runs) -> Table:
    study = arena.study
    locales = sorted(set(arena.pool(runs).column("locale").tolist()) - {""})
    cases: list[tuple[int | str, str]] = [(study.main_size, locale) for locale in locales]
    cases.append((DIALECT, study.dialect))
    rows = [
        [arm, *(f"{_accuracy(arena, runs, setting, arm, locale):.0f}" for setting, locale in cases)]
        for arm in (CONVEX, *RIVALS, *arena.detectors)
    ]
    caption = f"Test accuracy in percent, at {study.main_size} clips a language."
    header = ["", *locales, f"{study.dialect}, held out"]
    return Table(f"Dialects of {arena.name}", caption, header, rows)


def _transcripts(arena: Arena, runs: Runs) -> Table:
    tested, errors = arena.errors(runs)
    rows = [[name, f"{wer(counts):.1f}", f"{cer(counts):.1f}"] for name, counts in errors.items()]
    caption = f"{len(tested)} clips, in percent. A Chinese character counts as a word."
    return Table(f"Transcribing {arena.name}", caption, ["Language from", "WER", "CER"], rows)


def _solver(arena: Arena, runs: Runs) -> Table:
    size = arena.study.main_size
    formats = {"iterations": ".0f", "cg_steps": ".1f", "violation": ".1e", "gap": ".2%"}
    rows = [
        [
            arm,
            f"{_accuracy(arena, runs, size, arm):.1f}",
            *(format(runs.mean(arena.experiment(size), arm, key), formats[key]) for key in formats),
        ]
        for arm in (CONVEX, *(ABLATIONS if arena.study.extended else ()))
    ]
    header = ["", "Accuracy (%)", "ADMM iterations", "CG steps in each", "Violation", "Gap"]
    caption = f"Means over the folds, at {size} clips a language. Each row has its own β."
    return Table(f"The solver on {arena.name}", caption, header, rows)
