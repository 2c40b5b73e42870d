"""The pipeline's settings."""

from pydantic import NonNegativeInt, PositiveInt

from icml26.settings import Settings
from mecat_bench import defaults


class Models(Settings):
    writer: str
    tagger: str = defaults.TAGGER
    whisper: str = defaults.WHISPER
    nli: str = defaults.NLI
    clap: str | None = None
    """Without it, captions are matched with the findings."""


class Style(Settings):
    captions: PositiveInt = 3
    """For each aspect."""
    questions: NonNegativeInt = 5
    reasoning: bool = True
    extra_tokens: NonNegativeInt = 0
    """Added to every reply's limit, for models that think at length."""


class Thresholds(Settings):
    threshold: float = defaults.TAG_THRESHOLD
    """The probability at which a tag counts as heard."""
    min_confidence: float = 0.1
    """In a clip's domain."""
    fault: float = 0.5
    """The probability past which a text counts as off its domain, or as contradicting."""
    margin: float = 6.0
    """By how much 100 × cosine must beat the mean of six random captions."""
