"""What the experts are given, and what they report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from icml26.audio import Sound

Perspective = Literal["speech", "music", "sound", "environment"]
PERSPECTIVES: tuple[Perspective, ...] = get_args(Perspective)


@dataclass(frozen=True)
class Tag:
    label: str
    perspective: Perspective
    probability: float
    """The highest over the clip's windows."""
    share: float
    """Of the windows, those in which it is heard."""
    first_second: float


@dataclass(frozen=True)
class Clip:
    key: str
    sound: Sound
    """Mono, at 16 kHz."""
    domain: str
    confidence: float
    """In the domain: from 0, at the tagger's threshold, to 1."""
    tags: Sequence[Tag]
    """Those heard, the likeliest first."""


@dataclass(frozen=True)
class Finding:
    statement: str
    """One sentence, for the language model."""
    values: Mapping[str, float | str] = field(default_factory=dict)
    """The measurements behind it."""


Expert = Callable[[Clip], Sequence[Finding | str]]
Experts = Mapping[Perspective, Sequence[Expert]]
"""A speech, music or sound expert is consulted only on clips whose domain has that content."""


def in_words(value: float, bounds: Sequence[float], words: Sequence[str]) -> str:
    """The word for the range that `value` lies in: one more word than there are bounds."""
    return words[sum(value >= bound for bound in bounds)]
