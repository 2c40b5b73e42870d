"""The lexical test: how much the option that a surface feature favours says of the answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from scipy.stats import random_table

from robusttom.audit.library import LIBRARY

FEATURES = tuple(
    rule for rule in LIBRARY if rule.pick in ("most-overlap", "question-overlap", "longest")
)
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Dependence:
    share: float
    """(I − E[I]) / (H(Y) − E[I]), where E[I] is what shuffled answers give."""
    p: float


def _information(tables: Counts) -> NDArray[np.float64]:
    """n·I(Z;Y) = Σ n_zy·log(n·n_zy / (n_z·n_y)), for tables of shape (..., Z, Y)."""
    rows, columns = tables.sum(axis=-1), tables.sum(axis=-2)
    margins = entr(rows).sum(axis=-1) + entr(columns).sum(axis=-1)
    return margins - entr(tables).sum(axis=(-1, -2)) - entr(rows.sum(axis=-1))


def dependence(favoured: Counts, answers: Counts, options: Counts, draws: int) -> Dependence:
    """Of the answer Y on the favoured option Z, given the number of options. All are (items,).

    Z is −1 on a tie. With many options and few items even a random table has much information, so
    it is measured against `draws` tables with the same margins.
    """
    rng, shuffled = np.random.default_rng(0), np.zeros(draws)
    found = entropy = 0.0
    for count in np.unique(options).tolist():
        rows = options == count
        cells = np.bincount((favoured[rows] + 1) * count + answers[rows], None, count * (count + 1))
        table = cells.reshape(-1, count)
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        entropy += entr(table.sum(axis=0)).sum() - entr(table.sum())
        if min(table.shape) > 1:
            found += float(_information(table))
            tables = random_table.rvs(table.sum(1), table.sum(0), size=draws, random_state=rng)
            shuffled += _information(tables)
    room = entropy - shuffled.mean()
    share = max(0.0, (found - shuffled.mean()) / room) if room > 1e-9 else 0.0
    return Dependence(float(share), (1 + int((shuffled >= found - 1e-9).sum())) / (1 + draws))
