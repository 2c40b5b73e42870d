"""The Differential Reward, and the advantages that GRPO makes of it."""

import numpy as np
from numpy.typing import NDArray

from autagent.defaults import Reward
from icml26 import grpo

Marks = NDArray[np.bool_]
Table = NDArray[np.float64]


def rewards(correct: Marks, unaided: Marks, calls: Table, kind: Reward, cost: float) -> Table:
    """r_i = 1[y_i right] − 1[y₀ right] − cost·|a_i|, where y₀ is the answer with no tool.

    `correct` and `calls` are (questions, samples), and `unaided` is (questions,). The plain
    `correctness` reward has no second term.
    """
    baseline = 0 if kind == Reward.correctness else unaided[:, None]
    return correct.astype(np.float64) - baseline - cost * calls


def advantages(table: Table, kind: Reward, cost: float = 0) -> Table:
    """(r − mean r) / std r in each group, or r itself if uncentred.

    The second term of the reward is the same throughout a group, so centring removes it. With a
    cost, nothing is divided: among equally right samples, that would make any cost a whole point.
    """
    return table if kind == Reward.uncentred else grpo.advantages(table, scaled=not cost)
