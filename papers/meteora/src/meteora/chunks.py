"""Chunks of documents, and the candidates that selection chooses among."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Span = tuple[int, int]

OVERLAP = 0.1
WORD = re.compile(r"\S{1,40}")  # the cap keeps chunks bounded in text that has no spaces


@dataclass(frozen=True, slots=True)
class Chunk:
    """`text` is `document.text[start:end]`."""

    document: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Candidates:
    """Chunks in reading order, with unit-length `vectors` of shape (chunks, width).

    Chunks i and i + 1 are neighbours in a document if and only if `runs[i] == runs[i + 1]`.
    """

    chunks: Sequence[Chunk]
    vectors: Vectors
    runs: NDArray[np.intp]


def chunk_spans(text: str, words: int) -> list[Span]:
    """Windows of `words` words, a tenth of them shared, as character offsets into `text`."""
    found = [match.span() for match in WORD.finditer(text)]
    shared = int(words * OVERLAP)
    firsts = range(0, max(len(found) - shared, 1), words - shared) if found else ()
    return [(found[first][0], found[min(first + words, len(found)) - 1][1]) for first in firsts]


def one_spaced(text: str) -> str:
    return " ".join(text.split())
