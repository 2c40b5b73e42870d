"""Turns noisy scores of frames into a few steady stretches."""

import numpy as np
from numpy.typing import NDArray


def likeliest_path(scores: NDArray[np.floating], switch: float) -> NDArray[np.intp]:
    """The states s that maximise Σ_t scores[t, s_t] − switch·(changes of state), by Viterbi.

    With one cost for every change a step is linear in the states, not quadratic.
    """
    totals = np.array(scores, np.float64)
    for at in range(1, len(totals)):
        totals[at] += np.maximum(totals[at - 1], totals[at - 1].max() - switch)
    path = totals.argmax(axis=1)
    for at in reversed(range(len(totals) - 1)):
        if totals[at, path[at + 1]] >= totals[at].max() - switch:
            path[at] = path[at + 1]
    return path
