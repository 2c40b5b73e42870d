"""The rankers that METEORA is compared with, and their scores at any evidence size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import bm25s
import numpy as np
from numpy.typing import NDArray

from icml26 import log
from meteora.chunks import Candidates
from meteora.encoders import Encoder, PairScorer
from meteora.examples import Example
from meteora.index import Index

BASELINES = ("bm25", "bi-encoder", "cross-encoder", "random")
SIZE, PRECISION, RECALL = range(3)

Scores = NDArray[np.float64]
"""A row for each question, with the columns SIZE, PRECISION and RECALL."""


class Ranking(TypedDict):
    chunks: int
    gold_ranks: dict[str, list[int]]
    """Where each ranker put the gold chunks, counted from 0."""


def bm25_order(question: str, candidates: Candidates) -> NDArray[np.intp]:
    texts = [question, *(chunk.text for chunk in candidates.chunks)]
    terms, *chunks = bm25s.tokenize(texts, return_ids=False, show_progress=False)
    if not (terms and any(chunks)):
        return np.arange(len(chunks))
    ranker = bm25s.BM25()
    ranker.index(chunks, show_progress=False)
    return np.argsort(-ranker.get_scores(terms), kind="stable")


def bi_encoder_order(question: str, candidates: Candidates, encoder: Encoder) -> NDArray[np.intp]:
    return np.argsort(-candidates.vectors @ encoder.encode([question])[0], kind="stable")


def rerank(
    question: str, candidates: Candidates, order: NDArray[np.intp], reranker: PairScorer, depth: int
) -> NDArray[np.intp]:
    """Reorder the first `depth` by the cross-encoder. The rest keep their places."""
    scores = reranker.score([(question, candidates.chunks[at].text) for at in order[:depth]])
    return np.concatenate([order[np.argsort(-scores, kind="stable")], order[depth:]])


def rank(
    examples: Sequence[Example], index: Index, reranker: PairScorer, depth: int
) -> list[Ranking]:
    rankings = []
    for example in log.track(examples, "baselines"):
        candidates = index.candidates(example.spans)
        dense = bi_encoder_order(example.question, candidates, index.encoder)
        orders = {
            "bm25": bm25_order(example.question, candidates),
            "bi-encoder": dense,
            "cross-encoder": rerank(example.question, candidates, dense, reranker, depth),
        }
        gold = example.gold(candidates)
        ranks = {name: np.flatnonzero(gold[order]).tolist() for name, order in orders.items()}
        rankings.append(Ranking(chunks=len(gold), gold_ranks=ranks))
    return rankings


@dataclass(frozen=True)
class Curves:
    """`scores[question, k]` is the size, precision and recall of a ranker's top k."""

    scores: NDArray[np.float64]

    @classmethod
    def of(cls, rankings: Sequence[Ranking], baseline: str) -> "Curves":
        """Random choice gets its expected scores, which need no sampling."""
        ks, rows = np.arange(max(ranking["chunks"] for ranking in rankings) + 1), []
        for ranking in rankings:
            sizes, gold = np.minimum(ks, ranking["chunks"]), len(ranking["gold_ranks"]["bm25"])
            if baseline == "random":
                found = sizes * gold / ranking["chunks"]
            else:
                found = np.searchsorted(ranking["gold_ranks"][baseline], ks).astype(np.float64)
            rows.append(np.stack([sizes, found / np.maximum(sizes, 1), found / max(gold, 1)], 1))
        return cls(np.stack(rows))

    def matching(self, column: int, mean: float) -> Scores:
        """The scores at the least k that gives that mean SIZE or RECALL. A k between two whole
        numbers mixes the two, so that the means are exactly equal."""
        means = self.scores[:, :, column].mean(axis=0)
        above = int(np.clip(np.searchsorted(means, mean - 1e-12), 1, len(means) - 1))
        share = np.interp(mean, means[above - 1 : above + 1], [0, 1])
        return (1 - share) * self.scores[:, above - 1] + share * self.scores[:, above]
