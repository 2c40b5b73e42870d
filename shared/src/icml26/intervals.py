"""95% confidence intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

RESAMPLES = 2000


class Interval(NamedTuple):
    mean: float
    low: float
    high: float
    n: int


def t_interval(values: NDArray[np.float64]) -> Interval:
    """mean ± t(0.975, n−1)·s/√n, for `values` of shape (n,). One value gives a bare point."""
    n, mean = len(values), float(values.mean())
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / np.sqrt(n)) if n > 1 else 0.0
    return Interval(mean, mean - half, mean + half, n)


def bootstrap_interval(
    statistic: Callable[[NDArray[np.intp]], float], groups: NDArray[Any]
) -> Interval:
    """Resample whole groups. `statistic` maps item indices to a number; `groups` is (items,).

    Plain percentiles are too narrow for few groups, so each tail holds
    Φ(−√(n/(n−1))·t(0.975, n−1)) in place of 2.5% (Hesterberg's expanded percentile interval).
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    n, items = len(sizes), np.arange(len(groups))
    estimate = statistic(items)
    if n == 1:
        return Interval(estimate, estimate, estimate, n)
    times_drawn = np.random.default_rng(0).multinomial
    draws = [
        statistic(np.repeat(items, times_drawn(n, np.full(n, 1 / n))[codes]))
        for _ in range(RESAMPLES)
    ]
    tail = ndtr(-np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return Interval(estimate, float(low), float(high), n)
