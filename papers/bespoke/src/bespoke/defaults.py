"""What the command line needs to know before anything slow is imported."""

from enum import StrEnum

from icml26.pinned import MINILM, NLI_DEBERTA

ENCODER = MINILM
NLI_MODEL = NLI_DEBERTA
KEYWORDS = "bm25"
CONCURRENCY = 32


class Context(StrEnum):
    """What the assistant is told about the user."""

    none = "none"
    history = "history"
    selected_history = "selected-history"
    profile = "profile"
    query_profile = "query-profile"
    selected_profile = "selected-profile"
    selected_query_profile = "selected-query-profile"
    oracle = "oracle"


class Selection(StrEnum):
    relevant = "relevant"
    recent = "recent"
    random = "random"


class Expansion(StrEnum):
    none = "none"
    reasoning = "reasoning"
    pseudo_history = "pseudo-history"


class Manner(StrEnum):
    """How a judge gives its verdict."""

    written = "written"
    likelihood = "likelihood"


class Recall(StrEnum):
    model = "model"
    nli = "nli"
    off = "off"
