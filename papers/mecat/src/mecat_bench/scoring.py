"""Scores systems on a benchmark, group by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from icml26 import log
from mecat_bench.predictions import Predictions
from mecat_bench.references import Group

if TYPE_CHECKING:
    from mecat_bench.metric import Scorer, Scores


@dataclass(frozen=True)
class Scorecard:
    """One system's scores: `scores[i]` has a value for each entry of `groups[i]`."""

    system: Predictions
    groups: Sequence[Group]
    scores: Sequence["Scores"]


def score_groups(
    groups: Sequence[Group], systems: Sequence[Predictions], scorer: "Scorer"
) -> list[Scorecard]:
    """Each group's references are read once for all the systems."""
    scores: list[list[Scores]] = [[] for _ in systems]
    for group in log.track(groups, "groups"):
        targets = scorer.targets(group.references)
        for system, own in zip(systems, scores, strict=True):
            texts = [system.get(entry.key, group.subtask.aspect) for entry in group.entries]
            own.append(scorer.score(texts, targets, group.subtask.delta))
    return [Scorecard(system, groups, own) for system, own in zip(systems, scores, strict=True)]
