"""A turn of a conversation. It holds no label, so whatever takes turns alone is reference-free."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Qrels = dict[str, dict[str, int]]
"""For each turn's id, the relevance of each passage's id."""

MARKERS = frozenset({"unanswerable", "cannotanswer", "no answer", "n/a", "none", "null", "nan"})
DECLINING = re.compile(
    r"\b(i|we)('m| am| are| was| were)? (do not|don't|can ?not|can't|could not|couldn't|did not|"
    r"didn't|unable to|not able to) (\w+ )?(know|find|answer|help|assist|"
    r"(have|provide)( \w+){0,3} (information|details|answer|data))\b"
    r"|\bno( \w+)? information (is |was )?(available|found)"
    r"|\b(documents?|passages?|context) (do|does) not (contain|mention|provide)\b"
)
CARRYING_ON = re.compile(r"\b(but|however|although)\b(?!,? (let me|feel free|if you|please)).{20}")
LONGEST_REFUSAL = 30  # words


@dataclass(frozen=True)
class Turn:
    id: str
    conversation: str
    history: tuple[str, ...]
    """What was said before: the user, the assistant, the user and so on. Silence is ''."""
    query: str
    response: str = ""


def why_unusable(response: str) -> str | None:
    """`empty` or `unanswerable` for a response that can point to no passage."""
    text = response.casefold().replace("’", "'").strip()
    if not re.search(r"\w", text):
        return "empty"
    declines = (found := DECLINING.search(text)) and not CARRYING_ON.search(text, found.end())
    if text.strip(".[]<>") in MARKERS or (declines and len(text.split()) <= LONGEST_REFUSAL):
        return "unanswerable"
    return None


def answered(turns: Iterable[Turn]) -> tuple[list[Turn], dict[str, int]]:
    """The turns whose responses can be searched with, and a count of the others by cause."""
    kept, skipped = [], Counter({"empty": 0, "unanswerable": 0})
    for turn in turns:
        if cause := why_unusable(turn.response):
            skipped[cause] += 1
        else:
            kept.append(turn)
    return kept, dict(skipped)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def fingerprint(turn: Turn) -> str:
    """Of a turn with all that led to it, whatever its id."""
    return digest([*turn.history, turn.query])
