"""Questions about audio, in MMAU's layout, MMAR's or a plain one."""

import ast
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from autagent.clip import MAX_SECONDS
from autagent.scoring import is_correct
from icml26 import log
from icml26.audio import audio_seconds
from icml26.errors import UserError
from icml26.records import Record, read_records, tidy
from icml26.tables import read_table

MAX_BYTES = 500_000_000
FACETS = ("task", "modality", "category", "sub-category", "difficulty")
LETTERS = "ABCDEFGH"
PREDICTION_FIELDS = ("model_output", "model_prediction", "answer_prediction", "prediction")


@dataclass(frozen=True)
class Question:
    """It holds nothing else of its row, as MMAR's cues and rubrics give the answer away."""

    audio: Path
    text: str
    choices: tuple[str, ...] = ()
    answer: str = ""
    id: str = ""
    facets: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def accepts_a_wrong_choice(self) -> bool:
        return sum(is_correct(each, self.answer, self.choices) for each in set(self.choices)) > 1

    def shuffled(self, seed: int) -> "Question":
        """The first of MMAU's choices is right 40% of the time."""
        order = random.Random(f"{seed} {self.id}").sample(sorted(self.choices), len(self.choices))
        return replace(self, choices=tuple(order))

    def row(self, folder: Path) -> dict[str, Any]:
        """As MMAR lays it out, with the path from `folder`."""
        audio = self.audio.absolute()
        with suppress(ValueError):  # on another drive
            audio = Path(os.path.relpath(audio, folder))
        head = {"id": self.id, "audio_path": audio.as_posix(), "question": self.text}
        return {**head, "choices": list(self.choices), "answer": self.answer, **self.facets}


def read_questions(path: Path | str, audio: Path | None = None) -> list[Question]:
    """Sound files are looked for from the folder `audio`, or else from the file's own."""
    path = Path(path)
    found: dict[str, Question] = {}
    is_table = path.suffix.lower() in (".csv", ".tsv")
    records = _table_rows(path) if is_table else read_records(path, MAX_BYTES)
    for number, record in enumerate(records, 1):
        question = _question(record, str(number), audio or path.parent)
        if found.setdefault(question.id, question) is not question:
            raise record.error(f"the id {question.id} is used twice")
    return list(found.values())


def _table_rows(path: Path) -> Iterator[Record]:
    """The choices are in columns A to H, or in one column as a list."""
    required = {"audio": ("audio_path", "audio_id"), "question": (), "answer": ()}
    optional = {
        **dict.fromkeys(("id", *FACETS), ()),
        **{letter: (f"choice {letter}", f"option {letter}") for letter in LETTERS},
        "choices": ("options",),
    }
    table = read_table(path, required, optional)
    for at, line in enumerate(table.lines):
        row: dict[str, Any] = {name: own[at] for name, own in table.cells.items() if own[at]}
        try:
            listed = ast.literal_eval(row.get("choices", "[]"))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise table.error(at, 'choices is not a list such as ["a", "b"]') from None
        choices = listed or [row.get(letter, "") for letter in LETTERS]
        yield Record(f"{path}, line {line}", row | {"choices": choices})


def _question(record: Record, number: str, folder: Path) -> Question:
    listed = [
        Record(record.place, {"a choice": each}) for each in record.items("choices", "options")
    ]
    offered = [each.text("a choice") for each in listed]
    choices = tuple(filter(None, offered))  # MMAR has blanks
    text, answer = record.text("question"), record.text("answer")
    if not (text and answer):
        raise record.error("the question or its answer is blank")
    answer = _spelt_out(record, answer, offered)
    named = record.get("audio_path", "audio_id", "audio")
    if not isinstance(named, str) or not named.strip():
        raise record.error("audio_path is missing")
    facets = {name: value for name in FACETS if (value := _facet(record, name))}
    identity = record.text("id", default=number)
    return Question(_locate(named.strip(), folder), text, choices, answer, identity, facets)


def _spelt_out(record: Record, answer: str, offered: Sequence[str]) -> str:
    """A letter stands for its choice, unless the choices are letters themselves, as notes are."""
    letters = dict(zip(LETTERS, offered, strict=False))
    if answer not in offered and not set(offered) & letters.keys():
        answer = letters.get(answer.upper()) or answer
    if any(offered) and not any(is_correct(each, answer, offered) for each in offered):
        raise record.error(f"the answer {answer!r} is none of the choices")
    return answer


def warn_of_lookalikes(path: Path, questions: Sequence[Question]) -> None:
    """The benchmarks' rule sees only words, so that C# passes for C."""
    lenient = [each for each in questions if each.accepts_a_wrong_choice]
    if lenient:
        log.warn(
            f"{path}: a wrong choice has the answer's words, and counts as right, in "
            f"{len(lenient):,} question(s), such as {lenient[0].id}"
        )


def _facet(record: Record, name: str) -> str:
    """A few of MMAU's are lists."""
    value = record.get(name) or ""
    return tidy(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def _locate(named: str, folder: Path) -> Path:
    """As written, with Windows' separators turned, or by its name alone."""
    turned = PureWindowsPath(named)
    places = (folder / named, folder / turned.as_posix(), folder / turned.name)
    return next((place for place in places if place.is_file()), places[0])


def check_audio(questions: Sequence[Question]) -> None:
    """Finds a bad file before any work is done."""
    for path in dict.fromkeys(question.audio for question in questions):
        if not path.exists():
            raise UserError(f"{path}: no such file; --audio names the folder of the sound files")
        if (seconds := audio_seconds(path)) > MAX_SECONDS:
            raise UserError(f"{path}: {seconds:,.0f} s is past the {MAX_SECONDS} s limit")


def read_predictions(path: Path, questions: Sequence[Question]) -> list[str]:
    """Another system's answer to each question, or "" where it gave none."""
    given: dict[str, str] = {}
    for number, record in enumerate(read_records(path, MAX_BYTES), 1):
        identity, value = record.text("id", default=str(number)), record.get(*PREDICTION_FIELDS)
        if identity in given:
            raise record.error(f"the id {identity} is used twice")
        given[identity] = "" if value is None else tidy(str(value))
    answers = [given.get(question.id, "") for question in questions]
    if not any(answers):
        raise UserError(f"{path}: no row has a question's id and a {PREDICTION_FIELDS[0]}")
    return answers
