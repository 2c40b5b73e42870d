"""Users' histories, their queries, and their own verdicts on responses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

CRITERIA = {
    "need_alignment": "Need Alignment",
    "content_depth": "Content Depth",
    "tone": "Tone",
    "explanation_style": "Explanation Style",
}
Key = tuple[str, str]
"""A user and a query's id."""


@dataclass(frozen=True)
class Rating:
    score: float
    """From 1 to 5."""
    feedback: str = ""


@dataclass(frozen=True)
class Judged:
    response: str
    ratings: Mapping[str, Rating]


@dataclass(frozen=True)
class Query:
    user: str
    id: str
    text: str
    need: str = ""
    """What the user really wanted to know."""
    claims: Sequence[str] = ()
    """The facts of their ideal response."""
    rubric: str = ""
    shots: Sequence[Judged] = ()
    held_out: Sequence[Judged] = ()
    """Judged responses that only the meta-evaluation sees."""

    @property
    def key(self) -> Key:
        return self.user, self.id


@dataclass(frozen=True)
class Benchmark:
    queries: Sequence[Query]
    histories: Mapping[str, Sequence[str]]
    """Each user's chat and search sessions, the oldest first."""
    model_labelled: bool = False


def plain_id(text: str) -> str:
    """`query-id_7` and `7` are the same query."""
    return re.sub(r"^query[-_]id[-_]", "", text)


def natural(text: str) -> list[str | int]:
    """A sort key by which user2 comes before user10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,18})", text))]
