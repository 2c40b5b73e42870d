"""DualReform: a conversational query rewriter, trained without relevance labels."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from dualreform.corpus import Passage, read_corpus
    from dualreform.index import Index
    from dualreform.logs import read_logs
    from dualreform.references import infer_references
    from dualreform.rewriter import Rewriter
    from dualreform.rounds import Recipe
    from dualreform.training import starter_logs, train
    from dualreform.turns import Turn

__all__ = [
    "Index",
    "Passage",
    "Recipe",
    "Rewriter",
    "Turn",
    "infer_references",
    "read_corpus",
    "read_logs",
    "starter_logs",
    "train",
]

__getattr__ = lazily(
    __name__,
    {
        "corpus": ["Passage", "read_corpus"],
        "index": ["Index"],
        "logs": ["read_logs"],
        "references": ["infer_references"],
        "rewriter": ["Rewriter"],
        "rounds": ["Recipe"],
        "training": ["starter_logs", "train"],
        "turns": ["Turn"],
    },
)
