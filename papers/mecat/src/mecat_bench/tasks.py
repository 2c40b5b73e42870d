"""The benchmark's groups: which clips and captions each one scores, its δ, and its weight."""

from dataclasses import dataclass

ASPECTS = ("long", "short", "speech", "music", "sound", "environment")
DOMAINS = ("000", "00A", "0M0", "0MA", "S00", "S0A", "SM0", "SMA")
"""One letter each for Speech, Music and other Audio events, or 0 where the clip has none."""
CONTENTS = ("speech", "music", "sound")
MIXED = ("0MA", "S0A", "SM0", "SMA")
CATEGORIES = (
    "direct_perception",
    "sound_characteristics",
    "quality_assessment",
    "environment_reasoning",
    "inference_judgement",
    "application_context",
)
TEXT = "text"
"""The aspect of a caption or an answer that names none."""
DELTA = 0.1703
"""δ for long captions, for answers, and for captions from outside the benchmark."""


@dataclass(frozen=True)
class Subtask:
    name: str
    aspect: str
    delta: float
    weight: float
    domains: tuple[str, ...] = ()
    """Empty for every clip."""


def _content(aspect: str, pure: str, delta: float, share: float) -> tuple[Subtask, Subtask]:
    weight = 0.4 * share / 2
    return (
        Subtask(f"{aspect} pure", aspect, delta, weight, (pure,)),
        Subtask(f"{aspect} mixed", aspect, delta, weight, MIXED),
    )


# 0.4(0.8 long + 0.2 short) + 0.4(0.6 speech + 0.3 music + 0.1 sound) + 0.2 environment
CAPTION_SUBTASKS = (
    Subtask("long", "long", DELTA, 0.4 * 0.8),
    Subtask("short", "short", 0.1772, 0.4 * 0.2),
    *_content("speech", "S00", 0.2078, 0.6),
    *_content("music", "0M0", 0.1566, 0.3),
    *_content("sound", "00A", 0.1988, 0.1),
    Subtask("environment", "environment", 0.2150, 0.2),
)


def answer_subtask(category: str) -> Subtask:
    """The QA total is the plain mean of its categories."""
    return Subtask(category, TEXT, DELTA, 1.0)


def contents_of(domain: str) -> list[str]:
    return [content for content, letter in zip(CONTENTS, domain, strict=True) if letter != "0"]
