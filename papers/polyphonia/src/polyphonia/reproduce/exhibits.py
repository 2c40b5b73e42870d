"""The report's tables, pictures and sounds."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from matplotlib.figure import Figure as Canvas

from icml26.data.common import MUSDB
from icml26.harness import Audio, Exhibit, Figure, NotRun, Runs, Table
from polyphonia import metrics
from polyphonia.names import Method
from polyphonia.page import draw_overview
from polyphonia.real_song import REAL_SONG
from polyphonia.reproduce import recordings, stages
from polyphonia.reproduce.profiles import Config
from polyphonia.reproduce.stages import CEILING, INVERSION, OURS, RIGHT, UNEDITED
from polyphonia.reproduce.swaps import ALIGNMENT, BACKGROUND, ERROR, MELODY
from polyphonia.reproduce.testing import BALANCE, CHANCE, HEARD, LEAK

COLUMNS = {
    ALIGNMENT: ("Alignment, % ↑", ".1f"),
    MELODY: ("CQT1-PCC ↑", ".2f"),
    BACKGROUND: ("Background, dB ↓", ".2f"),
    ERROR: ("From the answer, dB ↓", ".2f"),
    BALANCE: ("Balance ↑", ".1f"),
}


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    makers: list[Callable[[Config, Runs], Exhibit]] = [_listening]
    makers += [partial(_arms, name) for name in config.tested]
    makers += [_tuning, _leaks, _real_song, _benchmark]
    for make in makers:
        with suppress(NotRun):
            yield make(config, runs)


def _listening(config: Config, runs: Runs) -> Exhibit:
    clips, swaps = [], runs.finished(config.chorales, OURS)[0].details["swaps"]
    for index, (old, new, others) in enumerate(swaps[:HEARD]):
        for arm in (UNEDITED, OURS, stages.best_baseline(config, runs), RIGHT):
            label = f"{old} to {new}, beside {' and '.join(others)}: {arm}"
            clips.append((label, runs.finished(config.chorales, arm)[0].folder / f"{index}.ogg"))
    return Audio("Listen", "The first test edits, not picked.", clips)


def _arms(data: str, config: Config, runs: Runs) -> Exhibit:
    chance = runs.mean(data, UNEDITED, CHANCE)
    arms = dict.fromkeys(run.unit.variant for run in runs if run.unit.experiment == data)
    rows = [
        [arm, *(format(runs.mean(data, arm, name), form) for name, (_, form) in COLUMNS.items())]
        for arm in arms
    ]
    caption = (
        f"Alignment is the classifier's probability of the new instrument; chance is {chance:.0f}. "
        f"An oracle knows the true stems. The {CEILING} is the right answer's mel, made to sound "
        "as an edit's is."
    )
    if INVERSION in arms:
        caption += f" The {INVERSION} inverts and samples with no prompt, and should be {UNEDITED}."
    return Table(f"Every arm on {data}", caption, ("", *(t for t, _ in COLUMNS.values())), rows)


def _tuning(config: Config, runs: Runs) -> Exhibit:
    tried = {
        method: np.array(
            [[runs.mean(f"tuning {method}", each, name) for each in grid] for name in COLUMNS]
        )
        for method, grid in config.grids.items()
    }
    best = {method: stages.chosen(config, runs, method) for method in tried}

    def draw(canvas: Canvas) -> None:
        left, right = canvas.subplots(1, 2, sharey=True)
        for method, (alignment, melody, background, *_) in tried.items():
            sizes = [90 if each == best[method] else 18 for each in config.grids[method]]
            left.scatter(background, alignment, sizes, label=method)
            right.scatter(melody, alignment, sizes)
        left.set(xlabel="change of the background, dB", ylabel="alignment, %")
        right.set(xlabel="CQT1-PCC")
        canvas.legend(loc="outside right center")

    chosen = "; ".join(f"{method}: {settings}" for method, settings in best.items())
    caption = (
        f"Every candidate on the validation edits. The large dots had the best balance: {chosen}."
    )
    return Figure("The trade-off", caption, draw)


def _leaks(config: Config, runs: Runs) -> Exhibit:
    arms = {"even attention": UNEDITED, "plain attention": stages.PLAIN}
    arms |= {"calibrated": OURS, "calibrated, oracle": stages.ORACLE}
    rows = [[title, f"{runs.mean(config.chorales, arm, LEAK):.1f}"] for title, arm in arms.items()]
    caption = "The attention to the new instrument's word that lies on cells of the other stems."
    return Table("Where attention goes", caption, ("", "Outside the stem, %"), rows)


def _real_song(config: Config, runs: Runs) -> Exhibit:
    run, request = runs.finished(REAL_SONG.name, OURS)[0], recordings.REQUEST
    pictures = torch.from_numpy(np.load(run.folder / recordings.PICTURES))
    caption = (
        f"{request.stem.capitalize()} to {request.to} in a song by The Easton Ellises, with the "
        f"true stems as the prior. The classifier's probability of {request.to} goes from "
        f"{run.metrics['before']:.2f} to {run.metrics['after']:.2f}, but neither it nor the "
        "backbone has heard a recording. `polyphonia example` writes the song, to edit and hear."
    )
    draw = partial(draw_overview, pictures=pictures, seconds=run.details["seconds"])
    return Figure("A real song", caption, draw, (9, 7))


def _benchmark(config: Config, runs: Runs) -> Exhibit:
    clap, melody, lpaps, fad = columns = [
        {str(method): runs.mean(MUSDB.name, method, name) for method in Method}
        for name in (ALIGNMENT, "cqt1_pcc", "lpaps", "fad")
    ]
    structure = metrics.balance(clap, {method: -value for method, value in lpaps.items()})
    columns += [structure, metrics.balance(clap, melody)]
    rows = [[method, *(f"{column[method]:.3f}" for column in columns)] for method in fad]
    header = ("", "CLAP ↑", "CQT1-PCC ↑", "LPAPS ↓", "FAD ↓", "ASB ↑", "AMB ↑")
    return Table(
        "PolyEvalPrompts on MUSDB18-HQ", "LPAPS and FAD use CLAP's features.", header, rows
    )
