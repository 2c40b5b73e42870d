"""Reads a benchmark: BESPOKE's Parquet tables, its judges' folders, and our annotations.

One folder may hold all three, and a later one of them overrides an earlier.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bespoke.benchmark import CRITERIA, Benchmark, Judged, Key, Query, Rating, natural, plain_id
from icml26.errors import UserError, one_line
from icml26.files import require_file, require_folder
from icml26.records import MAX_BYTES, Record, read_records, tidy
from icml26.tables import read_text

FORMAT = 1
ANNOTATIONS, CHATS, SEARCHES = "annotations", "chat_history", "search_history"
DATED = re.compile(r"\d{4}-\d\d-\d\dT")
FIELDS = {
    "gold_information": ("gold_information", "claims"),
    "personalized_rubric": ("personalized_rubric", "rubric"),
    "evaluation_shot": ("evaluation_shot", "shots"),
    "meta_test_set": ("meta_test", "held_out"),
}
"""Each table's name, with its folder and the field of a query that it fills."""


@dataclass(frozen=True)
class _Entry:
    place: str
    user: str
    id: str
    text: str


def load_benchmark(folder: str | Path, may_be_empty: bool = False) -> Benchmark:
    require_folder(folder := Path(folder))
    found: dict[Key, dict[str, Any]] = defaultdict(dict)
    for row in _rows(folder, "queries", "query_table"):
        found[row.text("user"), plain_id(row.text("query-id"))] |= _asked(row)
    for table, (name, field) in FIELDS.items():
        rows: dict[Key, list[_Entry]] = defaultdict(list)
        for entry in _entries(folder, name, table, "query-id", f"{table}_value"):
            rows[entry.user, plain_id(entry.id)].append(entry)
        files = {(e.user, plain_id(e.id)): [e] for n in (name, table) for e in _files(folder / n)}
        for key, entries in (rows | files).items():
            found[key] = _filled(found[key], field, entries)
    annotations = {(e.user, plain_id(e.id)): _annotation(e) for e in _files(folder / ANNOTATIONS)}
    for key, record in annotations.items():
        found[key] |= _asked(record) | {"claims": _claims(record), "shots": _judged(record)}
        if held_out := _judged(record, "held_out"):
            found[key]["held_out"] = held_out
    for key in sorted(found.keys() - annotations.keys()):
        if not found[key].get("text"):
            raise UserError(
                f"{folder}: no table or shot gives the text of {key[0]}'s query {key[1]}"
            )
    keys = sorted((k for k in found if found[k].get("text")), key=lambda k: [*map(natural, k)])
    histories = _histories(folder)
    if not (keys or histories or may_be_empty):
        raise UserError(
            f"{folder}: not a benchmark; `bespoke example` and `bespoke import` make one"
        )
    modelled = any(record.get("model_labelled") for record in annotations.values())
    return Benchmark([Query(*key, **found[key]) for key in keys], histories, modelled)


def _histories(folder: Path) -> dict[str, list[str]]:
    """Sessions whose names begin with their time are in its order, and others in their ids'."""
    sessions: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for kind in (CHATS, SEARCHES):
        for entry in (*_entries(folder, kind, kind, "id", "history"), *_files(folder / kind)):
            if entry.text.strip():
                sessions[entry.user][entry.id, kind] = entry.text.strip()

    def order(key: tuple[str, str]) -> Any:
        return bool(DATED.match(key[0])), natural(key[0]), key[1]

    return {user: [own[key] for key in sorted(own, key=order)] for user, own in sessions.items()}


def _rows(folder: Path, name: str, table: str) -> Iterator[Record]:
    paths = (folder / name / f"{table}.parquet", folder / f"{table}.parquet")
    if not (path := next(filter(Path.exists, paths), None)):
        return
    import pyarrow
    import pyarrow.parquet

    require_file(path, MAX_BYTES)
    try:
        rows = pyarrow.parquet.ParquetFile(path).read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{path}: not a whole Parquet table ({one_line(error)[:120]})") from error
    for number, row in enumerate(rows, 1):
        yield Record(f"{path}, row {number}", {"query-id": row.get("query_id"), **row})


def _entries(folder: Path, name: str, table: str, key: str, value: str) -> Iterator[_Entry]:
    for row in _rows(folder, name, table):
        if value not in row.fields:
            raise row.error(f"{value} is missing")
        text = given if isinstance(given := row.get(value) or "", str) else json.dumps(given)
        yield _Entry(row.place, row.text("user"), row.text(key), text)


def _files(folder: Path) -> Iterator[_Entry]:
    for path in sorted(folder.glob("[!.]*/[!.]*")):
        if path.suffix.lower() in (".json", ".txt"):
            blank = path.suffix.lower() == ".txt" and not path.stat().st_size
            text = "" if blank else "\n".join(read_text(path).splitlines())
            yield _Entry(str(path), tidy(path.parent.name), path.stem, text)


def _object(entry: _Entry) -> Record:
    try:
        return Record.of(entry.place, json.loads(entry.text, strict=False))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{entry.place}: not valid JSON ({one_line(error)})") from error


def _annotation(entry: _Entry) -> Record:
    if (version := (record := _object(entry)).get("format")) not in (None, FORMAT):
        raise record.error(f"format {version} is unknown to this release; upgrade bespoke")
    return record


def read_annotation(path: Path) -> Record:
    record = next(read_records(path))
    return _annotation(_Entry(str(path), "", "", json.dumps(record.fields)))


def _asked(record: Record) -> dict[str, str]:
    given = {"text": "query", "need": "gold_information_need"}
    return {field: text for field, name in given.items() if (text := record.text(name, default=""))}


def _filled(known: dict[str, Any], field: str, entries: list[_Entry]) -> dict[str, Any]:
    """A table may give a query one row with a whole file's text, or a row for each part of it."""
    if field == "rubric":
        return known | {field: "\n".join(entry.text.strip() for entry in entries)}
    values: list[Any] = []
    for entry in entries:
        if field == "claims" and entry.text.lstrip()[:1] not in ("{", "["):
            values += filter(None, [tidy(entry.text)])
            continue
        name = "gold_information" if field == "claims" else "response_list"
        if entry.text.lstrip().startswith("["):
            entry = _Entry(entry.place, entry.user, entry.id, f'{{"{name}": {entry.text}}}')
        record = _object(entry)
        if field != "claims" and record.get("contents") is not None:
            record = Record(record.place, {"response_list": [record.fields]})
        if record.get(name) is None:
            raise record.error(f"{name} is missing")
        known = _asked(record) | known
        values += _claims(record) if field == "claims" else _judged(record)
    return known | {field: values}


def _claims(record: Record) -> list[str]:
    claims = record.items("gold_information")
    if not all(isinstance(claim, str) for claim in claims):
        raise record.error("gold_information must list strings")
    return [*filter(None, map(tidy, claims))]


def _judged(record: Record, name: str = "response_list") -> list[Judged]:
    """Those that have all four scores. The others are still being annotated."""
    found = []
    for response in record.records(name):
        ratings = {}
        for criterion in CRITERIA:
            given = Record.of(f"{response.place}, {criterion}", response.get(criterion) or {})
            if score := given.text("score", default=""):
                if score not in ("1", "2", "3", "4", "5"):
                    raise given.error(f"the score {score} is not a whole number from 1 to 5")
                ratings[criterion] = Rating(int(score), given.text("feedback", default=""))
        if len(ratings) == len(CRITERIA) and (text := str(response.get("contents") or "").strip()):
            found.append(Judged(text, ratings))
    return found
