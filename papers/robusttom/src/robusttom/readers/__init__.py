"""Reads a data set in whichever layout it has."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from icml26.errors import UserError
from icml26.records import read_lines, read_records
from icml26.tables import NoHeader, read_text
from robusttom.items import Item
from robusttom.readers import benchmarks, plain

MAX_BYTES = 1_000_000_000
SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".zip", ".gz")


def read_items(path: str | Path) -> list[Item]:
    """A file, or the folder of one data set. Repeated ids get a number, as files are joined."""
    items, seen = [], Counter[str]()
    for item in _read(Path(path)):
        seen[item.id] += 1
        if (copies := seen[item.twin_of]) > 1:
            item = replace(item, twin_of=f"{item.twin_of}#{copies}")
        items.append(item if seen[item.id] == 1 else replace(item, id=f"{item.id}#{seen[item.id]}"))
    if not items:
        raise UserError(f"{path}: holds no questions")
    return items


def _read(path: Path) -> Iterator[Item]:
    if path.is_dir():
        return _read_folder(path)
    if path.suffix.lower() == ".zip":
        return benchmarks.tomi_archive(path, MAX_BYTES)
    if path.name == benchmarks.OPENTOM_STORIES:
        return benchmarks.opentom(path.parent)
    opening = next((line.strip() for line in read_lines(path, MAX_BYTES) if line.strip()), "")
    if opening.startswith(("{", "[")):
        return _read_json(path)
    if benchmarks.is_tomi(opening):
        return benchmarks.tomi(path, read_text(path))
    try:
        return iter(plain.read_rows(path))
    except NoHeader:
        if rows := benchmarks.bigtom_rows(path):
            return benchmarks.bigtom(path, rows)
        raise


def _read_folder(folder: Path) -> Iterator[Item]:
    if (folder / benchmarks.OPENTOM_STORIES).is_file():
        return benchmarks.opentom(folder)
    found = [
        path
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in SUFFIXES
        and path.name not in ("SOURCE.json", benchmarks.MUMA_STORIES)
    ]
    if len(found) != 1:
        names = ", ".join(path.name for path in found[:8]) or "it holds none"
        raise UserError(f"{folder}: name one data file ({names})")
    return _read(found[0])


def _read_json(path: Path) -> Iterator[Item]:
    records = read_records(path, MAX_BYTES)
    first = next(records)
    if benchmarks.is_muma(first):
        return benchmarks.muma(path, first)
    if first.get("question", "q") is None and isinstance(first.get("data"), list):
        records = iter(first.records("data"))
        first = next(records, first)
    records = itertools.chain([first], records)
    if first.get("prompting_type"):
        return benchmarks.hi_tom(records)
    if first.get("a_idx") is not None:
        return map(benchmarks.tomato, records)
    if first.get("answer_list") and first.get("story") is None:
        return map(benchmarks.mmtom, records, itertools.count(1))
    return (plain.item_of(each, str(n), path.parent) for n, each in enumerate(records, 1))


def files_of(path: Path) -> list[Path]:
    """What reading `path` may open, and an output therefore must not replace."""
    return [*path.iterdir()] if path.is_dir() else [path]
