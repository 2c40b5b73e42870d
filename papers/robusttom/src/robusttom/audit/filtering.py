"""The subset that resists an audit's shortcuts.

Dropping all that a rule gets right would leave a new shortcut: never its choice. So questions are
dropped a few at a time, only until the rule is near its baseline.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from robusttom.audit.findings import Audit, Finding, audit_items, lexical_features
from robusttom.audit.probes import FEWEST_ITEMS, Rows
from robusttom.items import Item

STEP = 0.04
DRAWS = 50


def resistant_subset(audit: Audit, seed: int = 0) -> list[Item]:
    """Slices are thinned until no rule gains half the margin, nor is S_lex half its threshold.

    That holds for every slice once any is flagged, and whatever the significance, which would
    fall merely because questions go. Where a position is the shortcut, options are shuffled first.
    """
    rng = np.random.default_rng(seed)
    if any(probe.rule.position for each in audit.findings for probe in each.shortcuts):
        shuffled = [_shuffled(item, rng) for item in audit.probes.items]
        audit = audit_items(shuffled, audit.probes.rules, audit.thresholds)
    items = audit.probes.items
    kept, thinned = np.ones(len(items), bool), audit.verdict != "free"
    while thinned:
        thinned = False
        for finding in audit.findings:
            rows = finding.rows[kept[finding.rows]]
            if len(rows) and (ease := _ease(audit, finding, rows)) is not None:
                easiest = np.lexsort((rng.random(len(rows)), -ease))
                kept[rows[easiest[: math.ceil(STEP * len(rows))]]], thinned = False, True
    return [item for item, keep in zip(items, kept, strict=True) if keep]


def _shuffled(item: Item, rng: np.random.Generator) -> Item:
    order = rng.permutation(len(item.choices)).tolist()
    return replace(
        item, choices=tuple(item.choices[at] for at in order), answer=order.index(item.answer)
    )


def _ease(audit: Audit, finding: Finding, rows: Rows) -> NDArray[np.float64] | None:
    """How much each question yields to the shortcuts that remain; None if none does."""
    probes, limits = audit.probes, audit.thresholds
    accuracy, baseline = probes.accuracies(rows)
    beyond = (accuracy - baseline - limits.margin / 2).clip(min=0)
    if few := len(rows) < FEWEST_ITEMS:  # some rule is then always ahead, by luck
        beyond *= [any(rule == each.rule for each in finding.shortcuts) for rule in probes.rules]
    if beyond.any() or few:
        return probes.credit[rows] @ beyond if beyond.any() else None
    shares = [each.share for each in lexical_features(probes, rows, DRAWS)]
    if np.mean(shares) < limits.lexical / 2:
        return None
    favoured, answers = probes.favoured[rows, np.argmax(shares)], probes.answers[rows]

    def count(*columns: NDArray[np.int64]) -> NDArray[np.intp]:
        keys = np.stack([probes.options[rows], *columns], axis=1)
        _, cells, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        return counts[cells.ravel()]

    return count(favoured, answers) * count() / (count(favoured) * count(answers))
