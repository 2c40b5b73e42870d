"""Who the simulated user is: from ESConv, ExTES, Sentient Eval's profiles, or a plain file."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from icml26.errors import UserError, one_line
from icml26.files import require_file
from icml26.records import Record, read_records
from icml26.tables import read_table
from uka.lessons import short_digest
from uka.wording import Line

MAX_BYTES, MAX_CHARACTERS = 200_000_000, 20_000
SITUATION, OPENING = ("situation", "description", "scene"), ("opening", "first_talk")
NEED, PERSONA = ("need", "task"), ("persona", "player")
USERS = ("usr", "user", "seeker", "speaker", "human", "client")


@dataclass(frozen=True)
class Scenario:
    """The agent sees only `opening`."""

    id: str
    situation: str
    opening: str
    need: str = ""
    persona: str = ""
    problem: str = ""
    emotion: str = ""
    recorded: tuple[Line, ...] = ()
    """The real dialogue, if the file has one."""
    ratings: tuple[tuple[int, int], ...] = ()
    """The user's own, each after so many lines of it."""

    @property
    def digest(self) -> str:
        return short_digest(self.situation, self.opening, self.need, self.persona)


def read_scenarios(path: Path | str) -> list[Scenario]:
    return [_scenario(each, str(at)) for at, each in enumerate(_records(Path(path)), 1)]


def _records(path: Path) -> Iterator[Record]:
    if path.suffix.lower() == ".parquet":
        return _parquet_rows(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _table_rows(path)
    return read_records(path, MAX_BYTES)


def _parquet_rows(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    require_file(path, MAX_BYTES)
    try:
        rows = pyarrow.parquet.read_table(path).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{path}: not a whole Parquet file ({one_line(error)[:100]})") from error
    if not rows:
        raise UserError(f"{path}: holds no records")
    return (Record(f"{path}, row {number}", row) for number, row in enumerate(rows, 1))


def _table_rows(path: Path) -> Iterator[Record]:
    optional = {"need": NEED, "persona": PERSONA, "id": ("id",)}
    table = read_table(path, {"situation": SITUATION, "opening": OPENING}, optional)
    for at, line in enumerate(table.lines):
        yield Record(f"{path}, line {line}", {k: v[at] for k, v in table.cells.items()})


def _extes_lines(record: Record) -> list[Line]:
    """Its `content` is a Python literal."""
    content = record.get("content")
    try:
        turns = ast.literal_eval(content) if isinstance(content, str) else content or []
        said = [Record.of(record.place, each) for each in turns]
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise record.error("content is not a list of turns") from error
    roles = (("User", True), ("AI", False))
    return [
        Line(mine, t) for each in said for key, mine in roles if (t := each.text(key, default=""))
    ]


def _recorded(record: Record) -> tuple[list[Line], list[tuple[int, int]]]:
    lines, ratings = [], []
    for turn in record.records("dialog", "dialogue", "messages"):
        if text := turn.text("text", "content", default=""):
            lines.append(Line(turn.text("speaker", "role").lower() in USERS, text))
        notes = Record.of(turn.place, turn.get("annotation") or {})
        if lines and (rating := notes.text("feedback", default="")).isdecimal():
            ratings.append((len(lines), int(rating)))
    return lines or _extes_lines(record), ratings


def _scenario(record: Record, number: str) -> Scenario:
    lines, ratings = _recorded(record)
    first = next((line.text for line in lines if line.by_user), "")
    situation, opening = record.text(*SITUATION), record.text(*OPENING, default="") or first
    if not (situation and opening):
        raise record.error(
            "needs a situation, and an opening or a dialogue in which the user speaks"
        )
    need, persona = record.text(*NEED, default=""), record.text(*PERSONA, default="")
    if max(map(len, (situation, opening, need, persona))) > MAX_CHARACTERS:
        raise record.error(f"a field is past the limit of {MAX_CHARACTERS:,} characters")
    problem, emotion = (record.text(f"{each}_type", default="") for each in ("problem", "emotion"))
    return Scenario(
        record.text("id", default=number) or number,
        situation,
        opening,
        need,
        persona,
        problem.lower(),
        emotion.lower(),
        tuple(lines),
        tuple(ratings),
    )
