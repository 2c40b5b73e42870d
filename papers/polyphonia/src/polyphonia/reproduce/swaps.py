"""Test edits with an exact answer: the same excerpt, with one part on another instrument."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icml26 import UserError
from polyphonia import metrics
from polyphonia.band import LEADS, RATE, arrange
from polyphonia.model import Model
from polyphonia.options import Request
from polyphonia.scores import Piece

ALIGNMENT, MELODY, BACKGROUND, ERROR = "alignment", "melody", "background", "error"
BALANCED = ALIGNMENT, MELODY, BACKGROUND
TRIES = 100


class Swap(NamedTuple):
    piece: str
    request: Request
    others: tuple[str, ...]
    old: Tensor
    new: Tensor
    background: Tensor

    @property
    def mix(self) -> Tensor:
        return self.background + self.old

    @property
    def right(self) -> Tensor:
        return self.background + self.new


def draw_swaps(pieces: Sequence[Piece], count: int, samples: int) -> list[Swap]:
    """The pieces in turn, as duos and trios. No seed enters: every arm gets the same ones."""
    return [
        _swap(pieces[index % len(pieces)], np.random.default_rng([12, index]), samples)
        for index in range(count)
    ]


def _swap(piece: Piece, rng: np.random.Generator, samples: int) -> Swap:
    for _ in range(TRIES):
        lead, *rest = arrange(piece, rng, samples / RATE, int(rng.integers(2, 4)))
        if rest:
            others = tuple(player.instrument for player in rest)
            to = str(rng.choice([name for name in LEADS if name not in (lead.instrument, *others)]))
            players = lead, lead._replace(instrument=to), *rest
            old, new, *stems = (torch.from_numpy(player.play(samples)) for player in players)
            request = Request.of(lead.instrument, to, others)
            return Swap(piece.name, request, others, old, new, torch.stack(stems).sum(0))
    raise UserError(f"{piece.name}: never has two parts at once")


def candidates(swap: Swap) -> list[str]:
    """What the part could be played on: the old instrument, or any lead that is free."""
    return [name for name in LEADS if name not in swap.others]


@torch.no_grad()
def measure(model: Model, swap: Swap, edited: Tensor) -> dict[str, float]:
    """Alignment is the listener's probability, in percent, for the new instrument."""
    names, logits = candidates(swap), model.listener(edited[None].to(model.device))[0]
    shares = logits[[model.config.labels.index(name) for name in names]].softmax(0)
    alignment = float(shares[names.index(swap.request.to)])
    return {
        ALIGNMENT: 100 * alignment,
        MELODY: metrics.cqt1_pcc(swap.mix, edited),
        BACKGROUND: metrics.background_change(edited, swap.background, swap.old, swap.new),
        ERROR: metrics.spectral_error(edited, swap.right),
    }


def balance(rows: np.ndarray) -> float:
    """Of rows (alignment, melody, background): the harmonic mean of their means, in percent.

    The background enters as an amplitude ratio, so an error of 6 dB counts as 50.
    """
    alignment, melody, background = rows.mean(0)
    shares = np.maximum([alignment, 100 * melody, 100 * 10 ** (-background / 20)], 1e-6)
    return float(3 / (1 / shares).sum())
