"""Selects among passages that another framework has cut and retrieved."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from meteora.chunks import Candidates, Chunk
from meteora.pipeline import Meteora

METADATA_KEY = "meteora"
WIDEST_GAP = 8  # characters of white space that a splitter may drop between neighbours


@dataclass(frozen=True)
class Retrieved:
    text: str
    source: str
    start: int | None
    """Its offset in the source. Without one it has no neighbours."""


def select_retrieved(
    system: Meteora, question: str, passages: Sequence[Retrieved], keep_flagged: bool
) -> list[tuple[int, dict[str, Any]]]:
    """The positions of the passages selected, best first, each with its explanation."""
    order = [position for position, passage in enumerate(passages) if passage.text.strip()]
    if not order:
        return []
    order.sort(key=lambda position: (passages[position].source, passages[position].start or 0))
    ordered = [passages[position] for position in order]
    chunks = [Chunk(p.source, p.start or 0, (p.start or 0) + len(p.text), p.text) for p in ordered]
    breaks = [not _follows(a, b) for a, b in pairwise(ordered)]
    vectors = system.encoder.encode([passage.text for passage in ordered])
    finding = system.find(question, Candidates(chunks, vectors, np.cumsum([0, *breaks])))
    evidence = finding.evidence if keep_flagged else finding.kept
    return [(order[item.choice.position], item.explanation()) for item in evidence]


def _follows(first: Retrieved, second: Retrieved) -> bool:
    if first.source != second.source or first.start is None or second.start is None:
        return False
    return first.start < second.start <= first.start + len(first.text) + WIDEST_GAP
