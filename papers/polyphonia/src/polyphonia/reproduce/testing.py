"""The units that edit swaps with a known answer, and score the result."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, Literal

import numpy as np
import soundfile
import torch
from torch import Tensor

from icml26.harness import Context, Outcome
from icml26.settings import Settings
from polyphonia.band import RATE
from polyphonia.editor import Edited, Editor
from polyphonia.model import Model
from polyphonia.names import Method
from polyphonia.options import Editing
from polyphonia.prior import acoustic_prior
from polyphonia.reproduce.datasets import Split, pieces_of
from polyphonia.reproduce.learning import trained
from polyphonia.reproduce.swaps import BALANCED, Swap, balance, candidates, draw_swaps, measure
from polyphonia.separators import BuiltIn

BALANCE, LEAK, CHANCE = "balance", "leak", "chance"
HEARD = 2
"""How many swaps keep their sound, for the report."""

Anchor = Literal["unedited", "right answer", "synthesis ceiling"]


class Items(Settings):
    split: Split
    count: int
    windows: int


class Trial(Settings):
    items: Items
    editing: Editing
    oracle: bool = False


class Anchoring(Settings):
    items: Items
    anchor: Anchor


def _swaps(items: Items, model: Model, context: Context) -> list[Swap]:
    ((name, folder),) = context.data.items()
    samples = Editor(model, Editing()).windows(RATE).several(items.windows).length
    return draw_swaps(pieces_of(name, folder, items.split), items.count, samples)


def _stacked(swaps: Sequence[Swap], sound: Callable[[Swap], Tensor]) -> Tensor:
    return torch.stack([sound(swap) for swap in swaps])[:, None]


def edit_swaps(model: Model, swaps: Sequence[Swap], trial: Trial, seed: int) -> Edited:
    mix, separate = _stacked(swaps, lambda swap: swap.mix), BuiltIn(model)
    target = _stacked(
        swaps, lambda s: s.old if trial.oracle else separate(s.mix[None], RATE, s.request.stem)[0]
    )
    requests = [swap.request for swap in swaps]
    return Editor(model, trial.editing).edit(mix, target, mix - target, RATE, requests, seed)


def editing(trial: Trial, context: Context) -> Outcome:
    model = trained(context)
    swaps = _swaps(trial.items, model, context)
    edited = edit_swaps(model, swaps, trial, context.seed)
    rows = [measure(model, *pair) for pair in zip(swaps, edited.sound[:, 0], strict=True)]
    if trial.editing.method == Method.polyphonia and trial.editing.guidance:
        for row, swap, attention in zip(rows, swaps, edited.attention, strict=True):
            row[LEAK] = _outside(model, swap, attention)
    return _outcome(swaps, rows, edited.sound[:, 0], context)


def anchoring(trial: Anchoring, context: Context) -> Outcome:
    """No editor runs. The ceiling is the right answer's mel, made to sound as an edit's is."""
    model = trained(context)
    swaps = _swaps(trial.items, model, context)
    sounds = _stacked(swaps, lambda swap: swap.mix if trial.anchor == "unedited" else swap.right)
    if trial.anchor == "synthesis ceiling":
        mix = _stacked(swaps, lambda swap: swap.mix)
        level = model.level(mix[:, 0])
        gain = model.gain(*(model.log_mel(each[:, 0] / level) for each in (mix, sounds)))
        sounds = model.mel.filter(mix, RATE, gain)
    rows = [
        measure(model, swap, sound)
        | {LEAK: _outside(model, swap, torch.ones(1, 1)), CHANCE: 100 / len(candidates(swap))}
        for swap, sound in zip(swaps, sounds[:, 0], strict=True)
    ]
    return _outcome(swaps, rows, sounds[:, 0], context)


def _outside(model: Model, swap: Swap, attention: Tensor) -> float:
    """The percentage of attention that lies on other stems, by their true share of each cell."""
    others = acoustic_prior(model.mel, swap.background[None], swap.old[None])[0].mT.square()
    return float(100 * (attention * others).sum() / attention.expand_as(others).sum())


def _outcome(
    swaps: Sequence[Swap], rows: Sequence[dict[str, float]], sounds: Tensor, context: Context
) -> Outcome:
    for index, sound in enumerate(sounds[:HEARD]):
        soundfile.write(context.folder / f"{index}.ogg", sound.clamp(-1, 1).numpy(), RATE)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    metrics = {name: fmean(values) for name, values in columns.items()}
    metrics[BALANCE] = balance(np.array([columns[name] for name in BALANCED]).T)
    details: dict[str, Any] = {"columns": columns, "pieces": [swap.piece for swap in swaps]}
    details["swaps"] = [(each.request.stem, each.request.to, each.others) for each in swaps]
    return Outcome(metrics, details)
