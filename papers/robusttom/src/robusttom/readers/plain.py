"""Tables and JSON Lines with a story, a question, choices and an answer."""

import ast
import hashlib
import json
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from icml26.records import Record, tidy
from icml26.tables import parse_number, read_table
from robusttom.items import FORMAT, Item, Span
from robusttom.prompts import find_choice

REQUIRED = {
    "story": ("context", "narrative", "passage"),
    "question": (),
    "choices": ("options",),
    "answer": ("label", "target"),
}
OPTIONAL = {
    "id": (),
    "type": ("question_type",),
    "order": ("question_order",),
    "group": ("story_id",),
    "cues": (),
    "trace": (),
    "twin_of": (),
    "images": ("frames", "image"),
    "evaluation_only": (),
}
MOST_CHOICES = len(string.ascii_uppercase)
MOST_CHARACTERS = 100_000


def tidy_story(text: str) -> str:
    return "\n".join(filter(None, map(tidy, text.splitlines())))


def story_id(story: str) -> str:
    return hashlib.blake2b(story.encode(), digest_size=8).hexdigest()


def read_rows(path: Path) -> list[Item]:
    table = read_table(path, REQUIRED, OPTIONAL)
    items = []
    for row, line in enumerate(table.lines):
        cells = {name: column[row] for name, column in table.cells.items() if column[row]}
        items.append(item_of(Record(f"{path}, line {line}", cells), str(row + 1), path.parent))
    return items


def item_of(record: Record, number: str, folder: Path) -> Item:
    """`number` is its id if it has none, and `folder` is where its images are looked for."""
    given = {key.strip().casefold(): value for key, value in record.fields.items()}
    fields = {
        name: next((given[key] for key in (name, *others) if given.get(key) is not None), None)
        for name, others in (REQUIRED | OPTIONAL).items()
    }
    if isinstance(version := given.get("format"), int) and version > FORMAT:
        raise record.error(f"format {version} is unknown to this release; upgrade robusttom")
    if isinstance(fields["choices"], dict):
        fields["choices"], fields["answer"] = _unkeyed(fields["choices"], fields["answer"])
    record = Record(record.place, fields)

    def optional(name: str) -> str:
        return "" if fields[name] is None else record.text(name)

    images = tuple(folder / str(name) for name in _listed(record, "images"))
    if missing := next((path for path in images if not path.is_file()), None):
        raise record.error(f"there is no image {missing}")
    story, choices = _story(record, bool(images)), choices_of(record, _listed(record, "choices"))
    if not (question := record.text("question")):
        raise record.error("question is missing")
    return Item(
        id=optional("id") or number,
        story=story,
        question=question,
        choices=choices,
        answer=answer_of(record, fields["answer"], choices),
        group=optional("group") or story_id(story + "".join(map(str, images))),
        type=optional("type"),
        order=_order(record, optional("order")),
        cues=tuple(_span(record, cue, story) for cue in _listed(record, "cues")),
        trace=tidy_story(str(fields["trace"] or "")),
        twin_of=optional("twin_of"),
        images=images,
        evaluation_only=optional("evaluation_only"),
    )


def _unkeyed(choices: dict[str, Any], answer: Any) -> tuple[list[Any], Any]:
    """Options under their labels, or as lists of `label` and `text`. The answer may be a label."""
    if all(isinstance(choices.get(key), list) for key in ("label", "text")):
        choices = dict(zip(map(str, choices["label"]), choices["text"], strict=False))
    return list(choices.values()), choices.get(str(answer), answer)


def _order(record: Record, text: str) -> int | None:
    """pandas saves a missing one as NaN."""
    if text.casefold() in ("", "nan"):
        return None
    if not ((number := parse_number(text, ".", ",")).is_integer() and number >= 0):
        raise record.error(f"order {text!r} is not a whole number")
    return int(number)


def _story(record: Record, pictured: bool) -> str:
    story = record.fields["story"] or ""
    if isinstance(story, list) and all(isinstance(line, str) for line in story):
        story = "\n".join(story)
    if not isinstance(story, str):
        raise record.error("story is not text")
    if len(story) > MOST_CHARACTERS:
        raise record.error(f"the story is past the limit of {MOST_CHARACTERS:,} characters")
    if not (story.strip() or pictured):
        raise record.error("story is missing")
    return tidy_story(story)


def _listed(record: Record, name: str) -> list[Any]:
    """A list; or in a cell, one written as JSON, as Python prints it, lettered, or with bars."""
    value = record.fields[name]
    if not isinstance(value, str):
        return [] if value is None else record.items(name)
    if value.startswith("["):
        if re.fullmatch(r"\[('[^']*'\s+)+'[^']*'\]", value):  # NumPy prints no commas
            return re.findall(r"'([^']*)'", value)
        for parse in (json.loads, ast.literal_eval):
            try:
                return list(parse(value))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    if name != "choices":
        return [part.strip() for part in value.split("|") if part.strip()]
    separator = next((mark for mark in ("|", "\n", ";") if mark in value), ",")
    return split_lettered(value) or value.split(separator)


def split_lettered(text: str) -> list[str]:
    """The options of `A. x, B. y` or `(a) x (b) y`; none if the text is not lettered from A on."""
    marks: list[re.Match[str]] = []
    for found in re.finditer(r"(?:^|[,;|]?\s+|\|)\(?([A-Za-z])[.):]\s+", text := text.strip()):
        if ord(found[1].upper()) - ord("A") == len(marks) and (marks or not found.start()):
            marks.append(found)
    ends = [*(mark.start() for mark in marks[1:]), None]
    options = [text[mark.end() : end].rstrip(" |") for mark, end in zip(marks, ends, strict=False)]
    return options if len(options) > 1 else []


def choices_of(record: Record, listed: Sequence[Any]) -> tuple[str, ...]:
    if not 2 <= len(listed) <= MOST_CHOICES:
        raise record.error(f"choices must hold 2 to {MOST_CHOICES} options, not {len(listed)}")
    choices = [tidy(str(each)) if isinstance(each, str | int | float) else "" for each in listed]
    if not all(choices):
        raise record.error("one of the choices is empty or not text")
    unlettered = split_lettered("\n".join(choices)) if re.match(r"\(?[Aa]\W", choices[0]) else []
    return tuple(unlettered if len(unlettered) == len(choices) else choices)


def answer_of(record: Record, given: Any, choices: Sequence[str]) -> int:
    """An option's words come first, then its letter, then its position counted from 0.

    A JSON number among options that are all strings is a position.
    """
    if given is None:
        raise record.error("answer is missing")
    listed = record.get("choices")
    worded = isinstance(listed, list) and all(isinstance(each, str) for each in listed)
    if worded and type(given) is int and 0 <= given < len(choices):
        return given
    if (found := find_choice(text := tidy(str(given)), choices)) is not None:
        return found
    if re.fullmatch(r"\d{1,2}(\.0+)?", text) and float(text) < len(choices):
        return int(float(text))
    raise record.error(
        f"answer {text[:60]!r} is not one of the choices, nor a letter, nor a position from 0"
    )


def _span(record: Record, cue: Any, story: str) -> Span:
    """A cue is words of the story, or where they start and end."""
    if isinstance(cue, str) and cue.strip() and (start := story.find(tidy(cue))) >= 0:
        return start, start + len(tidy(cue))
    match cue:
        case [int(start), int(end)] if 0 <= start < end <= len(story):
            if story == record.fields["story"]:
                return start, end
            raise record.error("the story has spare white space, so give cues as its words")
    raise record.error(f"cue {str(cue)[:60]!r} is not part of the story")
