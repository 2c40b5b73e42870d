"""The audit page: the evidence highlighted in its documents, with the reason for each passage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from icml26.pages import render_page
from meteora.documents import Document
from meteora.index import Index
from meteora.pipeline import Evidence, Finding

CONTEXT = 400
"""Characters shown on each side of the evidence. The rest is folded away."""
LONGEST_FOLD = 500_000


@dataclass(frozen=True)
class Segment:
    text: str
    kind: str
    """`flagged`, `chosen`, `context` (added by expansion), `plain`, `folded` or `omitted`."""
    opens: Sequence[int] = ()
    """The numbers of the passages that begin here."""


def describe_choice(item: Evidence, finding: Finding) -> str:
    numbers = ", ".join(str(number + 1) for number in item.choice.rationales)
    rationales = f"rationale{'s' if len(item.rationales) > 1 else ''} {numbers}"
    if item.choice.step == "pairing":
        return f"the best match for {rationales}"
    if item.choice.step == "cut-off":
        return f"above the cut-off, and closest to {rationales}"
    positions = [other.choice.position for other in finding.evidence]
    assert item.choice.beside is not None
    return f"next to [{positions.index(item.choice.beside) + 1}], chosen for {rationales}"


def audit_page(finding: Finding, index: Index) -> str:
    """One HTML file with no scripts and nothing to fetch."""
    numbered = dict(enumerate(finding.evidence, 1))
    documents = {
        item.chunk.document: index.entries[item.chunk.document].document
        for item in finding.evidence
    }
    return render_page(
        "meteora",
        "audit.html.jinja",
        finding=finding,
        documents=documents,
        describe=describe_choice,
        segments={
            name: list(_segments(document, numbered)) for name, document in documents.items()
        },
    )


def _segments(document: Document, numbered: dict[int, Evidence]) -> Iterator[Segment]:
    """The text, cut wherever a passage begins or ends, since passages overlap."""
    own = {n: item for n, item in numbered.items() if item.chunk.document == document.name}
    edges = {edge for item in own.values() for edge in (item.chunk.start, item.chunk.end)}
    for start, end in pairwise(sorted({0, len(document.text), *edges})):
        text = document.text[start:end]
        covering = [item for item in own.values() if item.chunk.start <= start < item.chunk.end]
        opens = [number for number, item in own.items() if item.chunk.start == start]
        kept = [item for item in covering if not item.flag]
        if any(item.choice.step != "expansion" for item in kept):
            yield Segment(text, "chosen", opens)
        elif covering:
            yield Segment(text, "context" if kept else "flagged", opens)
        elif len(text) <= 3 * CONTEXT:
            yield Segment(text, "plain")
        else:
            head = text.rfind(" ", 0, CONTEXT) + 1
            tail = max(text.find(" ", -CONTEXT) + 1, len(text) - CONTEXT)
            yield Segment(text[:head], "plain")
            yield Segment(text[head:tail], "folded" if len(text) <= LONGEST_FOLD else "omitted")
            yield Segment(text[tail:], "plain")
