"""Ranks texts for a query, by keywords or by embeddings."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bespoke.defaults import KEYWORDS
from icml26.embedding import Embedder

PASSAGE_WORDS = 150
Scores = NDArray[np.float64]


class Retriever(Protocol):
    def scores(self, queries: Sequence[str], texts: Sequence[str]) -> Scores:
        """(queries, texts); higher is nearer."""


def passages(text: str, size: int = PASSAGE_WORDS) -> list[str]:
    """A text with few spaces, as in Chinese, is cut by its characters."""
    words = [word[at : at + 40] for word in text.split() for at in range(0, len(word), 40)]
    return [" ".join(words[at : at + size]) for at in range(0, len(words), size)] or [""]


class KeywordIndex:
    """BM25, with English stemming."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._size, self._index = len(texts), bm25s.BM25()
        tokens = self._tokens(texts)
        self._words = {word for text in tokens for word in text}
        if self._words:
            self._index.index(tokens, show_progress=False)

    @staticmethod
    def _tokens(texts: Sequence[str]) -> list[list[str]]:
        import bm25s
        import Stemmer

        options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
        return bm25s.tokenize(list(texts), return_ids=False, **options)

    def scores(self, query: str) -> Scores:
        known = [word for word in self._tokens([query])[0] if word in self._words]
        return self._index.get_scores(known) if known else np.zeros(self._size)


class Keywords:
    def scores(self, queries: Sequence[str], texts: Sequence[str]) -> Scores:
        return np.array([*map(KeywordIndex(texts).scores, queries)])


class Embeddings:
    """The cosine of a text's nearest passage, as an encoder reads only so far."""

    def __init__(self, name: str, device: str) -> None:
        self._vectors = Embedder(name, device)

    def scores(self, queries: Sequence[str], texts: Sequence[str]) -> Scores:
        cut = [passages(text) for text in texts]
        cosines = self._vectors(queries) @ self._vectors([p for each in cut for p in each]).T
        return np.maximum.reduceat(cosines, np.cumsum([0, *map(len, cut)])[:-1], axis=1)


def load_retriever(name: str, device: str = "auto") -> Retriever:
    return Keywords() if name == KEYWORDS else Embeddings(name, device)


def ndcg(ranking: Sequence[int], gains: Sequence[float], depth: int = 10) -> float:
    """Σ gain / log₂(rank + 1) over the first `depth`, as a share of the best order's."""

    def total(ordered: Sequence[float]) -> float:
        return float(sum(gain / np.log2(at + 2) for at, gain in enumerate(ordered[:depth])))

    return total([gains[at] for at in ranking]) / total(sorted(gains, reverse=True))
