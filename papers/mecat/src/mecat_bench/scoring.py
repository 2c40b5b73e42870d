"""Scores systems on a benchmark, group by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from icml26 import log
from mecat_bench.predictions import Predictions
from mecat_bench.references import Group

if TYPE_CHECKING:
    from mecat_bench.metric import Scorer, Scores

NOTABLE_POINTS = 0.1


@dataclass(frozen=True)
class Scorecard:
    """One system's scores: `scores[i]` has a value for each entry of `groups[i]`."""

    system: Predictions
    groups: Sequence[Group]
    scores: Sequence["Scores"]


def score_groups(
    groups: Sequence[Group], systems: Sequence[Predictions], scorer: "Scorer", clamp: bool = False
) -> list[Scorecard]:
    """Each group's references are read once for all the systems."""
    scores: list[list[Scores]] = [[] for _ in systems]
    for group in log.track(groups, "groups"):
        targets = scorer.targets(group.references)
        for system, own in zip(systems, scores, strict=True):
            texts = [system.get(entry.key, group.subtask.aspect) for entry in group.entries]
            found = scorer.score(texts, targets, group.subtask.delta)
            own.append(found.clamped() if clamp else found)
            if abs(shift := 100 * (own[-1].date - found.clamped().date).mean()) > NOTABLE_POINTS:
                log.warn(
                    f"{system.name}: negative similarities, where DATE is unbounded, move "
                    f"{group.subtask.name} by {shift:+.1f} points; --clamp counts them as 0"
                )
    return [Scorecard(system, groups, own) for system, own in zip(systems, scores, strict=True)]
