"""The meta-evaluation: how far a judge agrees with the users' own scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from bespoke.benchmark import CRITERIA, Judged, Query
from bespoke.judging.asking import Failure
from bespoke.judging.verdicts import Judge, rate_with_rubrics
from icml26.intervals import bootstrap_interval

FEWEST_USERS = 10
"""With fewer, a bootstrap's interval is too narrow to give."""
Pairs = NDArray[np.float64]
"""(responses, 2): the user's score and the judge's."""


def pearson(pairs: Pairs) -> float:
    """0 where either side never varies, and so tells nothing of the other."""
    return float(np.ravel(np.corrcoef(pairs.T))[1]) if np.ptp(pairs, axis=0).all() else 0.0


STATISTICS: dict[str, Callable[[Pairs], float]] = {
    "pearson": pearson,
    "spearman": lambda pairs: pearson(rankdata(pairs, axis=0)),
    "exact": lambda pairs: float(np.mean(pairs[:, 0] == pairs[:, 1].round())),
}


@dataclass(frozen=True)
class Agreement:
    users: list[str]
    scores: NDArray[np.float64]
    """(responses, criteria, 2)."""
    failures: list[str]

    def summary(self) -> dict[str, Any]:
        users, found = np.array(self.users), {}
        for at, key in enumerate(CRITERIA if self.users else ()):
            found[key] = {
                name: _estimate(statistic, self.scores[:, at], users)
                for name, statistic in STATISTICS.items()
            }
        counts = {"responses": len(users), "users": len(set(self.users))}
        return {**counts, "failed": len(self.failures), "criteria": found}


def _estimate(statistic: Callable[[Pairs], float], pairs: Pairs, users: Any) -> dict[str, Any]:
    if len(set(users)) < FEWEST_USERS:
        return {"value": statistic(pairs), "low": None, "high": None}
    interval = bootstrap_interval(lambda rows: statistic(pairs[rows]), users)
    return {"value": interval.mean, "low": interval.low, "high": interval.high}


def held_out_cases(queries: Sequence[Query]) -> Iterator[tuple[Query, Judged]]:
    """A query's own held-out responses; or each of its shots in turn, judged by the others."""
    for query in queries:
        for judged in query.held_out or (query.shots if len(query.shots) > 1 else ()):
            yield query, judged


def meta_evaluate(judge: Judge, queries: Sequence[Query]) -> Agreement:
    cases, users, scores, failures = list(held_out_cases(queries)), [], [], []
    rated = rate_with_rubrics(judge, [(query, judged.response) for query, judged in cases])
    for (query, judged), (_, ratings) in zip(cases, rated, strict=True):
        if isinstance(ratings, Failure):
            failures.append(ratings.cause)
        else:
            users.append(query.user)
            scores.append([(judged.ratings[key].score, ratings[key].score) for key in CRITERIA])
    return Agreement(users, np.array(scores, np.float64), failures)
