"""KBQA-R1: an agent that learns to query a knowledge graph by reinforcement."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from kbqar1.agents import Agent
    from kbqar1.graph.knowledge import KnowledgeBase
    from kbqar1.graph.loading import load_endpoint, load_files
    from kbqar1.questions import Question, read_questions
    from kbqar1.sexpr import parse, show
    from kbqar1.training import Recipe, train

__all__ = [
    "Agent",
    "KnowledgeBase",
    "Question",
    "Recipe",
    "load_endpoint",
    "load_files",
    "parse",
    "read_questions",
    "show",
    "train",
]

__getattr__ = lazily(
    __name__,
    {
        "agents": ["Agent"],
        "graph.knowledge": ["KnowledgeBase"],
        "graph.loading": ["load_endpoint", "load_files"],
        "questions": ["Question", "read_questions"],
        "sexpr": ["parse", "show"],
        "training": ["Recipe", "train"],
    },
)
