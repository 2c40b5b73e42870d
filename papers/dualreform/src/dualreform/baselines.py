"""Queries that need no training."""

from collections.abc import Sequence

from dualreform.turns import Turn

HISTORIES = {
    "whole history": (None, 1),
    "last exchange": (-2, 1),
    "all questions": (None, 2),
    "last question": (-2, 2),
}
"""Ways to concatenate the history: where to start, and whether to step over the responses."""


def with_history(turns: Sequence[Turn], way: str) -> list[str]:
    start, step = HISTORIES[way]
    return [" ".join([*turn.history[start::step], turn.query]) for turn in turns]
