"""Which of a file's headings hold the key, the texts and the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from icml26.tables import find_columns
from mecat_bench.tasks import ASPECTS, TEXT

Role = Literal["prediction", "reference"]

# The first name found wins, so that a file with both kinds of text gives each role its own.
TEXT_NAMES: dict[Role, Sequence[str]] = {
    "prediction": (
        *("prediction", "pred", "predicted_caption", "caption_predicted", "predicted_answer"),
        *("generated_caption", "generated_text", "generated", "model_output", "model_answer"),
        *("response", "output", "hypothesis", "candidate", "caption", "answer", "text"),
    ),
    "reference": (
        *("references", "reference", "ground_truth", "gold", "captions", "caption"),
        *("answers", "answer", "description", "text"),
    ),
}
NAMES = {
    "key": (),
    "id": ("question_id",),
    "youtube_id": ("ytid", "audio_id", "clip_id", "file_name", "fname", "audio_path", "path"),
    "clip": ("audio", "file"),
    "start": ("start_time", "start_s", "start_seconds"),
    **dict.fromkeys((*ASPECTS, "domain", "category", "question"), ()),
}
TEXTS = (TEXT, *ASPECTS)
NUMBERED = re.compile(r"(?i)^(caption|reference|answer|text)[\W_]*\d+$")


@dataclass(frozen=True)
class Columns:
    places: dict[str, list[int]]
    """By key, id, clip, start, domain, category, question, or one of TEXTS."""
    headings: Sequence[str] = ()

    @classmethod
    def of(cls, headings: Sequence[str], role: Role) -> "Columns":
        """`caption_1` to `caption_5` are one column."""
        first, *others = TEXT_NAMES[role]
        places = find_columns([NUMBERED.sub(r"\1", h) for h in headings], {**NAMES, first: others})
        for found, name in ((first, TEXT), ("youtube_id", "clip")):
            if found in places:
                places[name] = places.pop(found)
        return cls(places, headings)

    @property
    def has_key(self) -> bool:
        return any(name in self.places for name in ("key", "id", "clip"))

    @property
    def has_text(self) -> bool:
        return any(name in self.places for name in TEXTS)

    @property
    def ignored(self) -> list[str]:
        used = {place for places in self.places.values() for place in places}
        return [name for place, name in enumerate(self.headings) if name and place not in used]


def looks_like_headings(cells: Sequence[str]) -> bool:
    """Whether a row that is no usable header was still meant as one. `audio` may name a clip."""
    names = [*TEXT_NAMES["prediction"], *TEXT_NAMES["reference"], "id", *NAMES["youtube_id"]]
    return bool(find_columns([NUMBERED.sub(r"\1", cell) for cell in cells], {"key": names}))
