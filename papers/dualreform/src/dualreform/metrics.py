"""Retrieval metrics as trec_eval defines them, for many queries at once."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dualreform.index import Index

RECALL_DEPTHS = (5, 20, 100)
NDCG_DEPTH = 3

Scores = dict[str, NDArray[np.float64]]
"""Each metric's value for each query, from 0 to 1."""


def measure(rows: NDArray[np.int64], judged: Sequence[Mapping[str, int]], index: Index) -> Scores:
    """`rows` is a ranking of shape (queries, depth), and `judged` has each query's relevances.

    MRR = 1/rank of the first relevant passage; Recall@k = the share of them in the top k;
    nDCG@3 = Σ_{i ≤ 3} relevance_i / log₂(i + 1), over its greatest possible value.
    """
    gains = np.zeros((len(rows), max(rows.shape[1], NDCG_DEPTH)))
    ideal, counts = np.zeros((len(rows), NDCG_DEPTH)), np.ones(len(rows))
    for query, relevances in enumerate(judged):
        relevant = {name: grade for name, grade in relevances.items() if grade > 0}
        best = sorted(relevant.values(), reverse=True)[:NDCG_DEPTH]
        ideal[query, : len(best)], counts[query] = best, len(relevant) or 1
        for name in relevant.keys() & index.rows.keys():
            gains[query, : rows.shape[1]][rows[query] == index.rows[name]] = relevant[name]
    found, discounts = gains > 0, 1 / np.log2(np.arange(NDCG_DEPTH) + 2)
    return {
        "MRR": found.any(axis=1) / (found.argmax(axis=1) + 1),
        "nDCG@3": gains[:, :NDCG_DEPTH] @ discounts / np.maximum(ideal @ discounts, 1),
        **{f"R@{k}": found[:, :k].sum(axis=1) / counts for k in RECALL_DEPTHS},
    }


def in_percent(scores: Scores) -> dict[str, float]:
    return {name: 100 * float(values.mean()) for name, values in scores.items()}
