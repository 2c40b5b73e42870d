"""Pseudo references: the passages that a turn's response retrieves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dualreform import defaults
from dualreform.index import NOTHING, Index
from dualreform.turns import Qrels, Turn


def infer_references(
    turns: Sequence[Turn],
    index: Index,
    refined: Sequence[str] | None = None,
    count: int = defaults.REFERENCES,
) -> Qrels:
    """P = the top `count` passages for the response a, or for a followed by its refinement ã."""
    extras = [""] * len(turns) if refined is None else refined
    queries = [f"{turn.response} {extra}" for turn, extra in zip(turns, extras, strict=True)]
    return {
        turn.id: {index.ids[row]: 1 for row in rows if row != NOTHING}
        for turn, rows in zip(turns, index.rank(queries, count).rows, strict=True)
    }


def holds_gold(references: Qrels, gold: Qrels, turns: Sequence[str]) -> NDArray[np.bool_]:
    """For each of these turns, whether any of its pseudo references is relevant."""
    return np.array([any(gold[t].get(name, 0) > 0 for name in references[t]) for t in turns])
