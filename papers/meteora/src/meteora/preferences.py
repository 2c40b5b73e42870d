"""Preference pairs for DPO: a sampled rationale is preferred if it finds gold evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from meteora.examples import Example
from meteora.index import Index
from meteora.rationales import Rationale, RationaleGenerator, format_rationales
from meteora.selection import pair


@dataclass(frozen=True)
class Preferences:
    """One question's (chosen, rejected) replies. Each pair is counted once for every document in
    which the chosen reply finds gold evidence and the rejected one does not."""

    question: str
    pairs: Counter[tuple[str, str]]


def collect_preferences(
    generator: RationaleGenerator, index: Index, examples: Sequence[Example]
) -> list[Preferences]:
    """Questions whose rationales all succeed or all fail teach nothing, and are left out."""
    questions = list(dict.fromkeys(example.question for example in examples))
    sampled = dict(zip(questions, generator.generate(questions), strict=True))
    vectors = {q: index.encoder.encode([r.text for r in sampled[q]]) for q in questions}
    pairs: dict[str, Counter[tuple[str, str]]] = {question: Counter() for question in questions}
    for example in examples:
        candidates = index.candidates(example.spans)
        hits = example.gold(candidates)[pair(vectors[example.question], candidates.vectors)]
        good = [r for r, hit in zip(sampled[example.question], hits, strict=True) if hit]
        bad = [r for r in sampled[example.question] if r not in good]
        per_reply = generator.settings.per_reply
        pairs[example.question].update(product(_replies(good, per_reply), _replies(bad, per_reply)))
    return [Preferences(question, counts) for question, counts in pairs.items() if counts]


def _replies(rationales: Sequence[Rationale], per_reply: int) -> list[str]:
    firsts = range(0, len(rationales), per_reply)
    return [format_rationales(rationales[first : first + per_reply]) for first in firsts]
