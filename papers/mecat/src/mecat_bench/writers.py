"""Rows to CSV or JSONL files, and a comparison to a page."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.pages import render_page
from icml26.tables import write_csv


def check_output(path: Path, inputs: Iterable[Path | str], suffixes: Sequence[str]) -> None:
    """Fail before the work if the output could not be written, or would replace an input."""
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{path}: give it the ending {' or '.join(suffixes)}")
    if path.is_dir():
        raise UserError(f"{path}: is a folder")
    if {path.resolve(), path.resolve().parent} & {Path(each).resolve() for each in inputs}:
        raise UserError(f"{path}: is an input, or lies among the inputs; choose another place")
    probe = path.with_name(f".{path.name}.probe")
    write_atomically(probe, "")
    probe.unlink()


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """CSV if the name says so, else JSONL."""
    if path.suffix.lower() == ".csv":
        write_csv(path, list(rows[0]), (list(row.values()) for row in rows))
    else:
        write_atomically(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def write_page(path: Path, result: Mapping[str, Any]) -> None:
    write_atomically(path, render_page("mecat_bench", "comparison.html", **result))
