"""Scorecards as plain data: what `--json` prints, and what the tables and the page are made of."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from mecat_bench.keys import KeyReport
from mecat_bench.scoring import Scorecard
from mecat_bench.totals import MEASURES, Ledger, estimate, holm, permutation_p

FORMAT = 1


def summarise(cards: Sequence[Scorecard], reports: Sequence[KeyReport]) -> dict[str, Any]:
    """`systems`, best first, and `pairs`: each system against each one below it."""
    ledgers = [Ledger.of(card) for card in cards]
    means = [ledger.means()[0] for ledger in ledgers]
    draws = [ledger.resampled_means() for ledger in ledgers]
    ranking = sorted(range(len(cards)), key=lambda system: -means[system][0, -1])

    def measures(system: int, column: int) -> dict[str, Any]:
        return {
            measure: estimate(means[system][row, column], draws[system][:, row, column])
            for row, measure in enumerate(MEASURES)
        }

    def describe(system: int) -> dict[str, Any]:
        card = cards[system]
        groups = {
            group.subtask.name: {
                "items": len(group.entries),
                "delta": group.subtask.delta,
                "disfluent": int(scores.disfluent.sum()),
                **measures(system, column),
            }
            for column, (group, scores) in enumerate(zip(card.groups, card.scores, strict=True))
        }
        keys = asdict(reports[system])
        return {"name": card.system.name, **measures(system, -1), "groups": groups, "keys": keys}

    pairs = list(itertools.combinations(ranking, 2))
    p_values = [permutation_p(ledgers[a].shares() - ledgers[b].shares()) for a, b in pairs]
    return {
        "systems": [describe(system) for system in ranking],
        "pairs": [
            {
                "better": cards[a].system.name,
                "worse": cards[b].system.name,
                "difference": estimate(
                    (means[a] - means[b])[0, -1], (draws[a] - draws[b])[:, 0, -1]
                ),
                "p": p,
            }
            for (a, b), p in zip(pairs, holm(p_values) if pairs else [], strict=True)
        ],
    }


def clip_rows(card: Scorecard) -> Iterator[dict[str, Any]]:
    """One row for each entry of each group, in points."""
    for group, scores in zip(card.groups, card.scores, strict=True):
        columns = {measure: 100 * getattr(scores, measure) for measure in MEASURES}
        for row, entry in enumerate(group.entries):
            yield {
                "key": entry.key,
                "group": group.subtask.name,
                **{measure: round(float(values[row]), 4) for measure, values in columns.items()},
                "disfluent": bool(scores.disfluent[row]),
                "prediction": card.system.get(entry.key, group.subtask.aspect),
            }


def widest_differences(cards: Sequence[Scorecard], count: int) -> list[dict[str, Any]]:
    """The entries on which the best and the worst system's DATE lie furthest apart."""
    groups = cards[0].groups
    dates = np.array([np.concatenate([each.date for each in card.scores]) for card in cards])
    places = [(at, row) for at, group in enumerate(groups) for row in range(len(group.entries))]
    spreads, found = np.ptp(dates, axis=0), []
    for index in np.argsort(-spreads, kind="stable")[: min(count, np.count_nonzero(spreads))]:
        at, row = places[index]
        entry, subtask = groups[at].entries[row], groups[at].subtask
        answers: list[dict[str, Any]] = [
            {
                "name": card.system.name,
                "prediction": card.system.get(entry.key, subtask.aspect),
                "disfluent": bool(card.scores[at].disfluent[row]),
                **{name: 100 * float(getattr(card.scores[at], name)[row]) for name in MEASURES},
            }
            for card in cards
        ]
        found.append(
            {
                "key": entry.key,
                "group": subtask.name,
                "question": entry.question,
                "references": entry.texts[subtask.aspect],
                "systems": sorted(answers, key=lambda answer: -answer["date"]),
            }
        )
    return found
