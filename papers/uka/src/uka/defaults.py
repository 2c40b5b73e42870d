"""What the commands use unless told otherwise."""

from enum import StrEnum

from icml26.pinned import MINILM

NOTICE = "UKA is research software, and no substitute for care from a person."
BATCH = 32
"""Prompts read together, or requests in flight."""
EMBEDDERS = {
    "en": MINILM,
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


class Language(StrEnum):
    en = "en"
    zh = "zh"


class Rule(StrEnum):
    """The signs of uncertainty and knowledge support."""

    figure = "figure"
    code = "code"
    code_zh = "code-zh"


class Method(StrEnum):
    uka = "uka"
    plain = "plain"
    principles = "principles"
    random = "random"
    no_uncertainty = "no-uncertainty"
    no_knowledge = "no-knowledge"
    no_belief = "no-belief"

    @property
    def learns(self) -> bool:
        return self not in (Method.plain, Method.no_knowledge)

    @property
    def selects(self) -> bool:
        return self not in (Method.plain, Method.principles)

    @property
    def believes(self) -> bool:
        return self.selects and self != Method.no_belief


class Protocol(StrEnum):
    esconv = "esconv"
    sentient = "sentient"


class Feedback(StrEnum):
    """What says whether a reply helped: the protocol's score, or the agent's own model."""

    critic = "critic"
    own = "own"


class Action(StrEnum):
    list = "list"
    search = "search"
    remove = "remove"
    merge = "merge"
