"""BM25 as Lucene defines it. bm25s computes the weights; a batch of queries is one product."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import bm25s
import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray
from scipy.sparse import csr_array

from icml26.errors import UserError
from icml26.settings import Settings

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
WORD = regex.compile(rf"(?V1)[\w--[{UNSPACED}]]{{2,}}|\d|[{UNSPACED}]")
"""A word with its combining marks, a digit, or one character of a script that has no spaces."""


class Analyser:
    """Words in lower case, stemmed, without stop words. An index and its queries share one."""

    def __init__(self, language: str) -> None:
        if language not in (*Stemmer.algorithms(), "none"):
            raise UserError(
                f"--language {language}: choose none, {', '.join(Stemmer.algorithms())}"
            )
        listed = "EN" if language == "english" else language.upper()
        stop_words = frozenset(getattr(bm25s.stopwords, f"STOPWORDS_{listed}", ()))
        stem = str if language == "none" else Stemmer.Stemmer(language, 0).stemWord
        self._term = lru_cache(1_000_000)(lambda word: "" if word in stop_words else stem(word))

    def __call__(self, text: str) -> Iterable[str]:
        return filter(None, map(self._term, WORD.findall(text.casefold())))


class Bm25Settings(Settings):
    language: str
    k1: float
    b: float


class Bm25:
    """score(q, d) = Σ_{t ∈ q} idf(t) · f / (f + k₁(1 − b + b·|d|/mean|d|)), where f counts t in d.

    idf(t) = ln(1 + (N − n_t + ½)/(n_t + ½)). `weights` holds the summands, (terms, passages).
    """

    no_match = 0.0

    def __init__(self, settings: Bm25Settings, terms: Sequence[str], weights: csr_array) -> None:
        self.settings, self.terms, self.weights = settings, terms, weights
        self._rows = {term: row for row, term in enumerate(terms)}
        self._analyse = Analyser(settings.language)

    @classmethod
    def build(cls, texts: Iterable[str], settings: Bm25Settings) -> "Bm25":
        analyse, rows = Analyser(settings.language), dict[str, int]()
        numbered = [[rows.setdefault(term, len(rows)) for term in analyse(text)] for text in texts]
        if not rows:
            raise UserError("the passages hold no word to search for")
        model = bm25s.BM25(k1=settings.k1, b=settings.b, method="lucene", csc_backend="scipy")
        model.index((numbered, rows), create_empty_token=False, show_progress=False)
        arrays = tuple(model.scores[name] for name in ("data", "indices", "indptr"))
        return cls(settings, list(rows), csr_array(arrays, shape=(len(rows), len(numbered))))

    def encode(self, queries: Sequence[str]) -> csr_array:
        """How often each query holds each term, of shape (queries, terms)."""
        found = [[self._rows[t] for t in self._analyse(q) if t in self._rows] for q in queries]
        # Indices wider than the weights' own would make every product copy those.
        kind = self.weights.indices.dtype
        columns = np.array([row for rows in found for row in sorted(rows)], kind)
        starts = np.cumsum([0, *map(len, found)], dtype=kind)
        shape = (len(queries), len(self.terms))
        return csr_array((np.ones(len(columns), np.float32), columns, starts), shape)

    def score(self, encoded: Any) -> NDArray[np.float32]:
        return (encoded @ self.weights).toarray()
