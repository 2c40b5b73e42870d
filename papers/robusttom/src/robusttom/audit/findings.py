"""The two tests on every slice, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import betainc

from icml26.settings import Settings
from robusttom.audit.lexical import FEATURES, Dependence, dependence
from robusttom.audit.probes import Probes, Rows
from robusttom.audit.rules import Rule
from robusttom.items import Item

FORMAT = 1
FEWEST_DRAWS = 1000
Verdict = Literal["prone", "prone in parts", "free"]


class Thresholds(Settings):
    margin: float = Field(default=0.2, gt=0, le=1)
    lexical: float = Field(default=0.15, gt=0, le=1)
    alpha: float = Field(default=0.05, ge=0.001, lt=1)


@dataclass(frozen=True)
class Probe:
    rule: Rule
    accuracy: float
    baseline: float
    p: float
    """Corrected for every rule in every slice."""
    flagged: bool

    @property
    def excess(self) -> float:
        return self.accuracy - self.baseline


@dataclass(frozen=True)
class Finding:
    """Of one slice."""

    name: str
    rows: Rows
    probes: Sequence[Probe]
    """The most above its baseline first."""
    features: Sequence[Dependence]
    lexical_p: float
    lexical_flagged: bool

    @property
    def lexical(self) -> float:
        """S_lex."""
        return fmean(feature.share for feature in self.features)

    @property
    def shortcuts(self) -> list[Probe]:
        return [probe for probe in self.probes if probe.flagged]

    @property
    def flagged(self) -> bool:
        return self.lexical_flagged or bool(self.shortcuts)


@dataclass(frozen=True)
class Audit:
    probes: Probes
    thresholds: Thresholds
    findings: Sequence[Finding]
    """The whole data set's, then its slices'."""

    @property
    def verdict(self) -> Verdict:
        if self.findings[0].flagged:
            return "prone"
        return "prone in parts" if any(each.flagged for each in self.findings) else "free"

    def to_json(self) -> dict[str, Any]:
        def probe(each: Probe) -> dict[str, Any]:
            rule = each.rule.model_dump(mode="json", exclude_defaults=True)
            return {**vars(each), "rule": rule, "picks": str(each.rule)}

        def finding(each: Finding) -> dict[str, Any]:
            shares = {f.name: found.share for f, found in zip(FEATURES, each.features, strict=True)}
            lexical = {"score": each.lexical, "p": each.lexical_p, "flagged": each.lexical_flagged}
            return {
                "slice": each.name,
                "questions": len(each.rows),
                "flagged": each.flagged,
                "best": probe(each.probes[0]),
                "shortcuts": [probe(found) for found in each.shortcuts],
                "lexical": {**lexical, "features": shares},
            }

        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "rules": len(self.probes.rules),
            "thresholds": self.thresholds.model_dump(),
            "slices": [finding(each) for each in self.findings],
        }


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Holm's adjustment of a family of p-values, of any shape."""
    order, adjusted = np.argsort(p, axis=None), np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(p.size, 0, -1))
    return adjusted.clip(max=1).reshape(p.shape)


def binomial_tail(probes: Probes, rows: Rows) -> NDArray[np.float64]:
    """For each rule, P(at least its accuracy | its baseline).

    A story's questions may all stand or fall together, so each story is one trial.
    """
    sizes = np.bincount(probes.groups[rows])
    accuracy, baseline = probes.accuracies(rows, 1 / sizes[probes.groups[rows]])
    right, wrong = np.count_nonzero(sizes) * np.stack([accuracy, 1 - accuracy]).clip(min=0)
    return np.where(right > 0, betainc(right, wrong + 1, baseline), 1)


def lexical_features(probes: Probes, rows: Rows, draws: int = FEWEST_DRAWS) -> list[Dependence]:
    """From one question of each story, drawn at random, as the test needs independent ones."""
    shuffled = np.random.default_rng(0).permutation(rows)
    rows = shuffled[np.unique(probes.groups[shuffled], return_index=True)[1]]
    answers, options = probes.answers[rows], probes.options[rows]
    return [dependence(column, answers, options, draws) for column in probes.favoured[rows].T]


def audit_items(
    items: Sequence[Item], rules: Sequence[Rule] = (), thresholds: Thresholds | None = None
) -> Audit:
    """Try the library and any further `rules`, and the lexical test, by type and by order."""
    probes, limits = Probes.run(items, rules), thresholds or Thresholds()
    slices = probes.slices()
    scores = [probes.accuracies(rows) for rows in slices.values()]
    rule_p = holm(np.array([binomial_tail(probes, rows) for rows in slices.values()]))
    draws = max(FEWEST_DRAWS, int(2 * len(slices) * len(FEATURES) / limits.alpha))
    lexical = [lexical_features(probes, rows, draws) for rows in slices.values()]
    lexical_p = holm(np.array([[each.p for each in row] for row in lexical])).min(axis=1).tolist()
    findings = []
    for at, (name, rows) in enumerate(slices.items()):
        columns = (each.tolist() for each in (*scores[at], rule_p[at]))
        tried = [
            Probe(rule, score, base, p, score - base >= limits.margin - 1e-6 and p < limits.alpha)
            for rule, score, base, p in zip(probes.rules, *columns, strict=True)
        ]
        tried.sort(key=lambda probe: -probe.excess)
        score = fmean(each.share for each in lexical[at])
        flagged = score >= limits.lexical and lexical_p[at] < limits.alpha
        findings.append(Finding(name, rows, tried, lexical[at], lexical_p[at], flagged))
    return Audit(probes, limits, findings)
