"""Questions with gold evidence: what tuning learns from and evaluation is held to."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from icml26.errors import UserError
from meteora.chunks import Candidates, Chunk, Span, one_spaced
from meteora.documents import Document

Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    question: str
    spans: Mapping[str, Sequence[Span]]
    """The gold evidence, by document. Only those documents are searched."""
    answers: Sequence[str] = ()
    """Short answers, any one of which is right."""

    @property
    def document(self) -> str:
        return next(iter(self.spans))

    def is_gold(self, chunk: Chunk) -> bool:
        spans = self.spans.get(chunk.document, ())
        return any(chunk.start < end and start < chunk.end for start, end in spans)

    def gold(self, candidates: Candidates) -> NDArray[np.bool_]:
        return np.array([self.is_gold(chunk) for chunk in candidates.chunks])

    def quotes(self, documents: Mapping[str, Document]) -> list[str]:
        """The gold evidence as text."""
        places = ((name, span) for name, spans in self.spans.items() for span in spans)
        return [one_spaced(documents[name].text[start:end]) for name, (start, end) in places]


@dataclass(frozen=True)
class Benchmark:
    documents: Mapping[str, Document]
    examples: Sequence[Example]

    def keeping(self, examples: Iterable[Example]) -> "Benchmark":
        kept = list(examples)
        return Benchmark({name: self.documents[name] for e in kept for name in e.spans}, kept)

    def within(self, names: Iterable[str]) -> "Benchmark":
        """The examples whose evidence lies wholly in the named documents."""
        allowed = set(names)
        return self.keeping(e for e in self.examples if e.spans.keys() <= allowed)

    def shuffled_names(self) -> list[str]:
        """Document names in a fixed order that ignores how the files were listed."""
        return shuffled(self.documents, str)

    def capped(self, per_document: int | None) -> "Benchmark":
        """At most that many questions about each document, drawn in a fixed order."""
        groups: dict[str, list[Example]] = {}
        for example in shuffled(self.examples, lambda e: f"{e.document} {e.question}"):
            groups.setdefault(example.document, []).append(example)
        return self.keeping(e for group in groups.values() for e in group[:per_document])

    def prefixed(self, prefix: str) -> "Benchmark":
        documents = {prefix + n: replace(d, name=prefix + n) for n, d in self.documents.items()}
        examples = [
            replace(e, spans={prefix + name: spans for name, spans in e.spans.items()})
            for e in self.examples
        ]
        return Benchmark(documents, examples)


def merge(benchmarks: Sequence[Benchmark]) -> Benchmark:
    documents: dict[str, Document] = {}
    for part in benchmarks:
        for name, document in part.documents.items():
            if documents.setdefault(name, document) != document:
                raise UserError(f"two benchmarks give different documents the name {name!r}")
    return Benchmark(documents, [example for part in benchmarks for example in part.examples])


def fingerprint(text: str) -> str:
    """Recognises a question or a document, whatever its case, spacing and punctuation."""
    return hashlib.sha256(" ".join(re.findall(r"\w+", text.casefold())).encode()).hexdigest()[:16]


def shuffled(items: Iterable[Item], name: Callable[[Item], str]) -> list[Item]:
    return sorted(items, key=lambda item: (fingerprint(name(item)), name(item)))
