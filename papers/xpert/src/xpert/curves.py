"""Compares curves of (tokens trained on, loss)."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Curve = Sequence[Sequence[float]]


def tokens_to_reach(curve: Curve, target: float) -> float | None:
    """Where the straight lines between its points first reach the loss; None if they never do."""
    if curve[0][1] <= target:
        return curve[0][0]
    for (before, higher), (after, lower) in itertools.pairwise(curve):
        if lower <= target:
            return before + (after - before) * (higher - target) / (higher - lower)
    return None


def draw_curves(curves: Mapping[str, Curve], loss: Any, gap: Any) -> None:
    """On two axes: the losses, and their differences from the first curve."""
    known, baseline = np.array(next(iter(curves.values()))).T
    for name, curve in curves.items():
        tokens, losses = np.array(curve[1:]).T
        # matplotlib would read $ as mathematics, and hide a label that begins with _.
        loss.plot(tokens, losses, label="\u200b" + name.replace("$", r"\$"))
        gap.plot(tokens, losses - np.interp(tokens, known, baseline, right=np.nan))
    loss.set(xlabel="tokens", ylabel="loss, nats a token")
    gap.set(xlabel="tokens", ylabel="above the first curve")
    for axes in (loss, gap):
        axes.ticklabel_format(axis="x", scilimits=(0, 4))
    loss.legend()
