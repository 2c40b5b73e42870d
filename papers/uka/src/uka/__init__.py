"""UKA: a support dialogue agent that learns what users need, with no gradients.

This is research software, and no substitute for care from a person.
"""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from uka.agent import Agent
    from uka.chatting import Chat
    from uka.knowledge import KnowledgeBase
    from uka.lessons import Lesson
    from uka.scenarios import Scenario, read_scenarios

__all__ = ["Agent", "Chat", "KnowledgeBase", "Lesson", "Scenario", "read_scenarios"]

__getattr__ = lazily(
    __name__,
    {
        "agent": ["Agent"],
        "chatting": ["Chat"],
        "knowledge": ["KnowledgeBase"],
        "lessons": ["Lesson"],
        "scenarios": ["Scenario", "read_scenarios"],
    },
)
