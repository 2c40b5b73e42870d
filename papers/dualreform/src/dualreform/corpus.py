"""Reads a collection of passages: BEIR or Pyserini JSON Lines, or a table."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from icml26.errors import UserError
from icml26.records import read_lines, read_records, tidy
from icml26.tables import HEADER_SEARCH_ROWS, find_columns, unquoted

MAX_BYTES = 100_000_000_000
LONGEST_PASSAGE = 100_000_000
IDS = ("_id", "id", "docid", "doc_id", "pid", "passage_id", "document_id")
TEXTS = ("text", "contents", "content", "passage", "body")
COLUMNS = {"id": IDS, "text": TEXTS, "title": ()}


class Passage(NamedTuple):
    id: str
    text: str
    """With its title in front."""


def trec_id(name: str) -> str:
    """TREC files are split at white space, so an id holds none."""
    return "_".join(name.split())


def passage(name: str, title: str, text: str) -> Passage:
    title = title.replace(" [SEP] ", ", ")  # TopiOCQA's mark between an article and its section
    return Passage(trec_id(name), tidy(f"{title}: {text}" if title and text else title or text))


def read_corpus(path: Path) -> Iterator[Passage]:
    """A file, a BEIR folder, or a folder of JSON Lines files. Large files are streamed."""
    seen: set[str] = set()
    for file in _files(path):
        is_table = re.search(r"\.[tc]sv\b", file.name.lower())
        for place, each in _from_table(file) if is_table else _from_json(file):
            if not each.id:
                raise UserError(f"{place}: the passage has no id")
            if each.id in seen:
                raise UserError(f"{place}: the id {each.id} is used twice")
            seen.add(each.id)
            yield each


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    listed = [
        file for file in sorted(path.iterdir()) if re.search(r"\.(jsonl|[tc]sv)\b", file.name)
    ]
    named = [file for file in listed if file.name.startswith("corpus")]
    files = named or [
        file for file in listed if not file.name.startswith((".", "queries", "qrels"))
    ]
    if not files:
        raise UserError(f"{path}: holds no corpus.jsonl, and no other JSON Lines file or table")
    return files


def _from_json(path: Path) -> Iterator[tuple[str, Passage]]:
    for record in read_records(path, MAX_BYTES):
        title = record.text("title", default="")
        yield record.place, passage(record.text(*IDS), title, record.text(*TEXTS))


def _from_table(path: Path) -> Iterator[tuple[str, Passage]]:
    """A table with a header, as DPR's has, or MS MARCO's layout: an id, a tab and the text."""
    lines = read_lines(path, MAX_BYTES)
    opening = list(itertools.islice(lines, HEADER_SEARCH_ROWS))
    skipped, delimiter, header, columns = _layout(opening)
    for number, row in _rows(path, itertools.chain(opening[skipped:], lines), delimiter, skipped):
        if len(row) <= columns["text"] or len(row) <= columns["id"] or any(row[len(header) :]):
            cause = (
                f"expected {len(header)} cells"
                if skipped
                else "found no header row with id and text"
            )
            raise UserError(f"{path}, line {number}: {cause}")
        if row != header:
            cells = {name: row[place] for name, place in columns.items() if place < len(row)}
            name = re.sub(r"^(\d+)\.0$", r"\1", cells["id"])  # as pandas saves whole numbers
            yield f"{path}, line {number}", passage(name, cells.get("title", ""), cells["text"])


def _layout(opening: list[str]) -> tuple[int, str, list[str], dict[str, int]]:
    """The header's line number, the delimiter, the headings and each column's place."""
    for (number, line), delimiter in itertools.product(enumerate(opening, 1), "\t,;"):
        header = [cell.strip().strip('"') for cell in line.split(delimiter)]
        columns = {name: places[0] for name, places in find_columns(header, COLUMNS).items()}
        if {"id", "text"} <= columns.keys():
            return number, delimiter, header, columns
    return 0, "\t", ["id", "text"], {"id": 0, "text": 1}


def _rows(
    path: Path, lines: Iterator[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Between tabs a stray quotation mark is text, so there a row is always one line."""
    if delimiter == "\t":
        for number, line in enumerate(lines, skipped + 1):
            if line.strip():
                yield number, [unquoted(cell.strip()) for cell in line.split("\t")]
        return
    csv.field_size_limit(LONGEST_PASSAGE)
    rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for row in rows:
            if any(cells := [cell.strip() for cell in row]):
                yield skipped + rows.line_num, cells
    except csv.Error as error:
        raise UserError(f"{path}, line {skipped + rows.line_num}: {error}") from error
