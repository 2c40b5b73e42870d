"""Reads JSON and JSON Lines as people really save them, a record at a time."""

import gzip
import io
import itertools
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.files import require_file, write_atomically
from icml26.tables import decode

MAX_BYTES = 2_000_000_000
WHOLE_BYTES = 50_000_000
"""A file up to this size is decoded whole, in any common encoding. A larger one is UTF-8."""
SURROGATES = re.compile("[\ud800-\udfff]")
GAP = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Record:
    """A JSON object that knows where it stood. Field names match whatever their case."""

    place: str
    fields: Mapping[str, Any]

    @classmethod
    def of(cls, place: str, value: Any) -> "Record":
        if not isinstance(value, dict):
            raise UserError(f"{place}: expected a JSON object")
        return cls(place, value)

    def get(self, *names: str) -> Any:
        """The first of these fields that is there and not null, or None."""
        for name in names:
            if (value := self.fields.get(name)) is not None:
                return value
        folded = {key.strip().casefold(): value for key, value in self.fields.items()}
        return next(
            (folded[n] for n in map(str.casefold, names) if folded.get(n) is not None), None
        )

    def text(self, *names: str, default: str | None = None) -> str:
        """A string or a number, on one line."""
        value = self.get(*names)
        if value is None and default is not None:
            return default
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(f"{names[0]} is {'missing' if value is None else 'not text'}")
        whole = isinstance(value, float) and value.is_integer()  # as pandas saves whole numbers
        return tidy(str(int(value) if whole else value))

    def items(self, *names: str) -> list[Any]:
        """A list, which is empty if the field is missing."""
        value = self.get(*names)
        if not isinstance(value, list | None):
            raise self.error(f"{names[0]} is not a list")
        return value or []

    def records(self, *names: str) -> list["Record"]:
        listed = enumerate(self.items(*names), 1)
        return [Record.of(f"{self.place}, {names[0]} {number}", each) for number, each in listed]

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.place}: {cause}")


def tidy(text: str) -> str:
    """Single spaces, composed accents, and none of the lone surrogates that JSON can spell."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", SURROGATES.sub("\ufffd", text))
    return " ".join(text.split())


def read_lines(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[str]:
    """A text file's lines, each with its end. A large or gzipped file is streamed."""
    require_file(path, max_bytes)
    zipped = path.suffix.lower() == ".gz"
    if not zipped and path.stat().st_size <= WHOLE_BYTES:
        yield from io.StringIO(decode(path, path.read_bytes()), newline=None)
        return
    try:
        with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig") as stream:
            yield from stream
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path}: not a whole gzip file") from error


def read_records(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[Record]:
    """The objects of a file that holds one a line, a list of them, or just one."""
    count = 0
    for line, value in _values(path, read_lines(path, max_bytes)):
        listed = isinstance(value, list)
        for item in value if listed else [value]:
            count += 1
            yield Record.of(f"{path}, item {count}" if listed else f"{path}, line {line}", item)
    if not count:
        raise UserError(f"{path}: holds no records")


def _values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                value = decoder.decode(line)
            except (ValueError, RecursionError):
                yield from _spanning(path, "".join(itertools.chain([line], lines)), number, decoder)
                return
            yield number, value


def _spanning(
    path: Path, text: str, first: int, decoder: json.JSONDecoder
) -> Iterator[tuple[int, Any]]:
    """Values that take several lines each."""
    line, counted, end = first, 0, 0
    while (gap := GAP.match(text, end)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply").removesuffix(" at")
            raise UserError(f"{path}, line {line}: starts invalid JSON ({cause})") from error
        yield line, value


def write_records(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    write_atomically(path, "".join(lines))
