"""A knowledge base's file: JSON Lines, with a heading and then one lesson a line."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.records import Record, read_records, write_records
from uka.defaults import Language

FORMAT, KIND = 1, "uka-knowledge"
MAX_BYTES, MAX_CHARACTERS = 100_000_000, 2000
HELPED, HARMED, GIVEN = "helped", "harmed", "given"


def short_digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Lesson:
    anchor: str
    """The situation under which it is found."""
    text: str
    outcome: str = GIVEN
    """Of the reply that taught it."""
    count: int = 1
    """How many near-duplicates it stands for."""
    notes: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Any other fields of its line, which are kept."""

    @property
    def id(self) -> str:
        return short_digest(self.anchor, self.text)

    def row(self) -> dict[str, Any]:
        own = {"anchor": self.anchor, "lesson": self.text, "outcome": self.outcome}
        return {**own, "count": self.count, **self.notes}


@dataclass
class Contents:
    language: Language
    lessons: list[Lesson]
    learnt: list[str] = field(default_factory=list)
    """The digests of the scenarios that training has finished."""
    notes: Mapping[str, Any] = field(default_factory=dict)


def _others(record: Record, *known: str) -> dict[str, Any]:
    return {key: value for key, value in record.fields.items() if key.strip().lower() not in known}


def _lesson(record: Record) -> Lesson:
    anchor, text, count = (
        record.text("anchor"),
        record.text("lesson"),
        record.text("count", default="1"),
    )
    if not (anchor and text):
        raise record.error("the anchor or the lesson is blank")
    if max(len(anchor), len(text)) > MAX_CHARACTERS:
        raise record.error(f"an anchor or a lesson has at most {MAX_CHARACTERS:,} characters")
    if not count.isdecimal():
        raise record.error("count is not a whole number")
    outcome = record.text("outcome", default="").lower() or GIVEN
    if outcome not in (HELPED, HARMED, GIVEN):
        raise record.error(f"the outcome is {HELPED}, {HARMED} or {GIVEN}, not {outcome!r}")
    notes = _others(record, "anchor", "lesson", "outcome", "count")
    return Lesson(anchor, text, outcome, int(count), notes)


def read_contents(path: Path) -> Contents:
    heading, *records = read_records(path, MAX_BYTES)
    if heading.get("kind") != KIND:
        raise UserError(f'{path}: not a knowledge base, whose first line has "kind": "{KIND}"')
    if (version := heading.text("format")) != str(FORMAT):
        raise UserError(f"{path}: format {version} is unknown to this release; upgrade uka")
    if (language := heading.text("language", default="en").lower()) not in tuple(Language):
        raise heading.error(f"the language is {' or '.join(Language)}, not {language}")
    learnt = [*map(str, heading.items("learnt"))]
    notes = _others(heading, "kind", "format", "language", "learnt")
    return Contents(Language(language), [*map(_lesson, records)], learnt, notes)


def write_contents(path: Path, contents: Contents) -> None:
    heading = {"kind": KIND, "format": FORMAT, "language": contents.language.value}
    heading |= {**contents.notes, "learnt": contents.learnt}
    write_records(path, [heading, *(each.row() for each in contents.lessons)])
