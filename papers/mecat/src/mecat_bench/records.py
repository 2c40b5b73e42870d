"""Reads keyed texts from CSV, JSONL or JSON: the layer under predictions and references."""

import csv
import gzip
import io
import itertools
import json
import re
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.audio import AUDIO_SUFFIXES
from icml26.errors import UserError
from icml26.files import require_file
from icml26.tables import HEADER_SEARCH_ROWS, MAX_BYTES, decode, find_columns, split_rows
from mecat_bench.tasks import ASPECTS, TEXT

SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".jsonl.gz")
DELIMITERS = (",", "\t", ";", "|")
KEY_NAMES = "youtube_id audio_id clip_id file_name id clip audio file fname path".split()  # noqa: SIM905
TEXT_NAMES = [
    *("prediction", "caption_predicted", "response", "output", "candidate"),
    *("answer", "answers", "caption", "captions", "reference", "references"),
]
NUMBERED = re.compile(r"(?i)^(caption|reference|answer|text)[\W_]*\d+$")
TEXT_COLUMNS = {TEXT: TEXT_NAMES, **dict.fromkeys(ASPECTS, ())}
COLUMNS = {"key": KEY_NAMES, **TEXT_COLUMNS, "domain": (), "category": (), "question": ()}


@dataclass(frozen=True)
class Record:
    place: str
    """The file and the line, for messages."""
    key: str
    fields: Mapping[str, list[str]]
    """The texts of each column in COLUMNS that the record has. Blank ones are left out."""

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.place}: {cause}")

    def one(self, field: str) -> str:
        texts = self.fields.get(field, [])
        if len(texts) > 1:
            raise self.error(f"expected one {field}, found {len(texts)}; quote text with commas")
        return texts[0] if texts else ""


def clip_key(name: str) -> str:
    """`clips/rain.wav` and `rain` are one clip, as are `3.0` and `3`."""
    name = re.sub(r"^'(?=[=+\-@])", "", _tidy(name))
    stem, dot, suffix = name.rpartition(".")
    if dot and f".{suffix.lower()}" in AUDIO_SUFFIXES:
        return re.split(r"[/\\]", stem)[-1]
    return stem if re.fullmatch(r"\d+\.0", name) else name


def files_in(path: Path) -> list[Path]:
    """The file itself, or the tables in a folder."""
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.glob("[!.]*") if file.name.lower().endswith(SUFFIXES))
    if not found:
        raise UserError(f"{path}: holds no CSV, JSONL or JSON file")
    return found


def read_records(path: Path) -> list[Record]:
    text = _read(path)
    is_json = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    if is_json or re.match(r'\s*(\[\s*)?\{\s*"', text):
        records = list(_json_records(path, text))
    else:
        records = list(_table_records(path, text))
    if not records:
        raise UserError(f"{path}: holds no captions")
    return records


def _read(path: Path) -> str:
    require_file(path, MAX_BYTES)
    raw = path.read_bytes()
    if raw.startswith(b"\x1f\x8b"):
        try:
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BYTES + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path}: a damaged gzip file ({error})") from error
        if len(raw) > MAX_BYTES:
            raise UserError(f"{path}: unpacks to more than the {MAX_BYTES / 1e6:.0f} MB limit")
    return decode(path, raw)


def _columns(names: Sequence[str]) -> dict[str, list[int]]:
    """`caption_1` to `caption_5` are one column."""
    return find_columns([NUMBERED.sub(r"\1", name) for name in names], COLUMNS)


def _record(place: str, key: Any, columns: Mapping[str, list[int]], cells: Sequence[Any]) -> Record:
    if not isinstance(key, str | int | float) or not clip_key(str(key)):
        raise UserError(f"{place}: the key is missing")
    fields = {}
    for column, positions in columns.items():
        found = [cells[position] for position in positions if position < len(cells)]
        values = [each for cell in found for each in (cell if isinstance(cell, list) else [cell])]
        if any(isinstance(value, dict | list) for value in values):
            raise UserError(f"{place}: {column} is neither text nor a list of texts")
        texts = (str(value) for value in values if value is not None and value == value)
        fields[column] = list(filter(None, map(_tidy, texts)))
    return Record(place, clip_key(str(key)), fields)


def _tidy(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no tokenizer takes."""
    return " ".join(unicodedata.normalize("NFC", text.encode(errors="replace").decode()).split())


def _json_records(path: Path, text: str) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], dict[str, list[int]]] = {}

    def columns_of(names: Mapping[str, Any]) -> dict[str, list[int]]:
        if (layout := tuple(names)) not in layouts:
            layouts[layout] = _columns(layout)
        return layouts[layout]

    for line, value in _json_values(path, text):
        for number, item in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"{path}, " + (f"item {number}" if isinstance(value, list) else f"line {line}")
            if not isinstance(item, _Object):
                raise UserError(f"{place}: expected a JSON object")
            columns, cells = columns_of(item), list(item.values())
            if "key" in columns and columns.keys() & TEXT_COLUMNS.keys():
                yield _record(place, cells[columns["key"][0]], columns, cells)
                continue
            if len(item) > 1 and any(name in columns for name in ("key", TEXT)):
                raise UserError(f"{place}: expected the fields key and caption")
            for key, content in item.pairs:
                named = content if isinstance(content, dict) else {TEXT: content}
                if not columns_of(named).keys() & TEXT_COLUMNS.keys():
                    raise UserError(f"{place}: {key} has no caption or answer field")
                yield _record(place, key, columns_of(named), list(named.values()))


class _Object(dict[str, Any]):
    """A JSON object that remembers a key given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line, whether there is one a line or one in all."""
    decoder, gap = json.JSONDecoder(object_pairs_hook=_Object), re.compile(r"\s*")
    end = counted = 0
    line = 1
    while (start := gap.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply").removesuffix(" at")
            line = getattr(error, "lineno", line)
            raise UserError(f"{path}, line {line}: not valid JSON ({cause})") from error
        yield line, value


def _table_records(path: Path, text: str) -> Iterator[Record]:
    header, rows, delimiter = _layout(path, text)
    _check_quotes_close(path, text, delimiter)
    for line, cells in rows:
        if cells == header or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            continue
        place = f"{path}, line {line}"
        if header and any(cells[len(header) :]):
            raise UserError(f"{place}: {len(cells)} cells under {len(header)} headings")
        columns = _columns(header) if header else {"key": [0], TEXT: list(range(1, len(cells)))}
        key = next((cells[at] for at in columns["key"] if at < len(cells)), "")
        yield _record(place, key, columns, cells)


def _layout(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]], str]:
    """The header, which is empty in the official format, the rows below it, and the delimiter."""
    fits = {}
    for delimiter in DELIMITERS:
        rows, seen = split_rows(path, text, delimiter), []
        for _, cells in itertools.islice(rows, HEADER_SEARCH_ROWS):
            columns = _columns(cells)
            if "key" in columns and columns.keys() & TEXT_COLUMNS.keys():
                return cells, rows, delimiter
            seen.append(cells)
        # Captions hold commas too, so the delimiter is the one that ends the keys soonest.
        split = [cells for cells in seen if len(cells) > 1]
        if 2 * len(split) > len(seen):
            fits[delimiter] = sum(len(cells[0]) for cells in split) / len(split)
    if not fits:
        raise UserError(f"{path}: expected rows of a key and a caption")
    delimiter = min(fits, key=fits.__getitem__)
    rows = split_rows(path, text, delimiter)
    return [], itertools.dropwhile(lambda row: _is_title(row[1]), rows), delimiter


def _is_title(cells: Sequence[str]) -> bool:
    return len(cells) == 1 or cells[0] == "sep="


def _check_quotes_close(path: Path, text: str, delimiter: str) -> None:
    """A file cut off inside a quoted caption would otherwise pass as a shorter caption."""
    lines = io.StringIO(f"{text}\n\0", newline=None)
    *_, last = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    if last != ["\0"]:
        raise UserError(f"{path}: a quoted text never ends; is the file cut off?")
