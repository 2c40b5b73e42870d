"""AuTAgent: learn which audio tools to call, and when to call none."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from autagent.agent import Agent
    from autagent.clip import Clip
    from autagent.questions import Question, read_questions
    from autagent.scoring import is_correct
    from autagent.tools.declaring import Finding, tool

__all__ = ["Agent", "Clip", "Finding", "Question", "is_correct", "read_questions", "tool"]

__getattr__ = lazily(
    __name__,
    {
        "agent": ["Agent"],
        "clip": ["Clip"],
        "questions": ["Question", "read_questions"],
        "scoring": ["is_correct"],
        "tools.declaring": ["Finding", "tool"],
    },
)
