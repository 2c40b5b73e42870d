"""Runs and relevance judgements in TREC's formats."""

import re
from collections.abc import Sequence
from pathlib import Path

from dualreform.corpus import trec_id
from dualreform.index import NOTHING, Index, Ranking
from dualreform.turns import Qrels
from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.records import read_lines
from icml26.tables import NoHeader, read_table

COLUMNS = {
    "query-id": ("qid", "query", "turn"),
    "corpus-id": ("docid", "pid", "docno", "passage-id"),
    "score": ("relevance", "rel", "label"),
}


def write_run(path: Path, name: str, turns: Sequence[str], ranking: Ranking, index: Index) -> None:
    """Nine digits keep a float32 whole, so that trec_eval sees the same ties."""
    lines = (
        f"{turn} Q0 {index.ids[row]} {rank} {score:.9g} {trec_id(name)}\n"
        for turn, rows, scores in zip(turns, *ranking, strict=True)
        for rank, (row, score) in enumerate(zip(rows, scores, strict=True), 1)
        if row != NOTHING
    )
    write_atomically(path, "".join(lines))


def write_qrels(path: Path, qrels: Qrels) -> None:
    lines = (f"{turn} 0 {name} {grade}\n" for turn in qrels for name, grade in qrels[turn].items())
    write_atomically(path, "".join(lines))


def read_qrels(path: Path) -> Qrels:
    """TREC's four columns, or BEIR's three, with or without their header."""
    rows: list[tuple[int, list[str]]]
    try:
        table = read_table(path, COLUMNS)
        rows = [
            (n, cells) for n, *cells in zip(table.lines, *map(table.names, COLUMNS), strict=True)
        ]
    except NoHeader:
        lines = enumerate(map(str.strip, read_lines(path)), 1)
        rows = [
            (n, text.split("\t" if text.count("\t") > 1 else None)) for n, text in lines if text
        ]
    qrels: Qrels = {}
    width = 0
    for line, cells in rows:
        if cells[0] == "#":
            continue
        width = width or len(cells)
        if len(cells) != width or width not in (3, 4) or not re.fullmatch(r"-?[0-9]+", cells[-1]):
            raise UserError(
                f"{path}, line {line}: expected a turn, 0, a passage and a whole number"
            )
        qrels.setdefault(trec_id(cells[0]), {})[trec_id(cells[-2])] = int(cells[-1])
    if not qrels:
        raise UserError(f"{path}: holds no judgements")
    return qrels
