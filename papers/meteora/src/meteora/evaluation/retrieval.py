"""Scores METEORA's evidence against the gold."""

from collections.abc import Sequence

import numpy as np

from icml26 import log
from meteora.evaluation.baselines import Scores
from meteora.examples import Example
from meteora.index import Index
from meteora.pipeline import Finding, find_evidence
from meteora.rationales import Rationale
from meteora.verifier import Verifier


def find_all(
    examples: Sequence[Example],
    rationales: Sequence[Sequence[Rationale]],
    index: Index,
    verifier: Verifier | None,
    expand: bool = True,
) -> list[Finding]:
    return [
        find_evidence(e.question, own, index.candidates(e.spans), index.encoder, verifier, expand)
        for e, own in log.track(list(zip(examples, rationales, strict=True)), "selecting")
    ]


def score_findings(
    examples: Sequence[Example], findings: Sequence[Finding], index: Index
) -> Scores:
    """The size, precision and recall of the evidence that passed. Keeping nothing scores 0."""
    rows = []
    for example, finding in zip(examples, findings, strict=True):
        gold = example.gold(index.candidates(example.spans))
        size, found = len(finding.kept), sum(gold[item.choice.position] for item in finding.kept)
        rows.append((size, found / max(size, 1), found / max(gold.sum(), 1)))
    return np.array(rows, dtype=np.float64)


def hit_rate(example: Example, finding: Finding) -> float:
    """The share of the rationales that are paired with a gold chunk, which is what DPO rewards."""
    paired = [item for item in finding.evidence if item.choice.step == "pairing"]
    hits = sum(len(item.rationales) for item in paired if example.is_gold(item.chunk))
    return hits / len(finding.rationales)
