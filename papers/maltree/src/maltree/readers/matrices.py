"""Distance matrices: PHYLIP or CSV, square or triangular, perhaps gzipped."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from icml26.errors import UserError
from icml26.tables import DELIMITERS, HEADER_SEARCH_ROWS, parse_number, split_rows
from maltree.distances import Matrix
from maltree.readers.text import numbered_lines
from maltree.samples import Samples
from maltree.tree import Floats
from maltree.triangle import DOUBLE_PRECISION_UP_TO

MOST_SAMPLES = 200_000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?|nan|inf", re.IGNORECASE)
PHYLIP_NAME_WIDTH = 10

Lines = Iterator[tuple[int, str]]
Row = tuple[int, str, list[str]]
"""A line number, a sample's name and its cells."""


def read_matrix(path: Path) -> Samples:
    lines: Lines = ((number, line) for number, line in numbered_lines(path) if line.strip(" \t\n"))
    head = list(itertools.islice(lines, HEADER_SEARCH_ROWS))
    opening = next((at for at, (_, line) in enumerate(head) if not line.startswith("#")), None)
    if opening is not None and re.fullmatch(r"\d{1,12}", head[opening][1].strip()):
        size = int(head[opening][1])
        rows = _phylip_rows(path, itertools.chain(head[opening + 1 :], lines), size)
        return _assemble(path, rows, size, None)
    for delimiter in DELIMITERS:
        split = list(_split(path, iter(head), delimiter))
        if split and _is_bare([cells for _, cells in split]):
            rest = itertools.chain(split, _split(path, lines, delimiter))
            numbered = ((line, str(row), cells) for row, (line, cells) in enumerate(rest, 1))
            return _assemble(path, numbered, len(split[0][1]), None)
        for at, ((_, cells), (_, following)) in enumerate(itertools.pairwise(split)):
            # The header's names, after an optional corner cell, start with the next row's name.
            first, opening_cells = following[0].casefold(), [cell.casefold() for cell in cells[:2]]
            if first and len(cells) > 1 and first in opening_cells:
                names = cells[1:] if first == opening_cells[1] else cells
                rest = itertools.chain(split[at + 1 :], _split(path, lines, delimiter))
                rows = ((line, row[0], row[1:]) for line, row in rest if row != cells)
                return _assemble(path, rows, len(names), names)
    raise UserError(
        f"{path}: not a distance matrix; PHYLIP starts with the number of samples, and CSV with "
        "their names in the order of the rows"
    )


def _is_bare(rows: list[list[str]]) -> bool:
    """Only numbers, with a zero diagonal: what `numpy.savetxt` writes."""
    return all(
        len(cells) == len(rows[0]) > max(1, at)
        and all(map(NUMBER.fullmatch, cells))
        and float(cells[at].replace(",", ".")) == 0
        for at, cells in enumerate(rows)
    )


def _split(path: Path, lines: Lines, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        for _, cells in split_rows(path, line, delimiter):
            while not cells[-1]:
                cells.pop()
            if len(cells) > 1 or not cells[0].startswith(("#", "```")):
                yield number, [" ".join(cell.split()) for cell in cells]


def _phylip_rows(path: Path, lines: Lines, size: int) -> Iterator[Row]:
    """Long rows may go on over indented lines. Strict names take ten columns, spaces and all."""
    row: Row | None = None
    for number, line in lines:
        name, *cells = line.split() or [""]
        if (line.startswith("#") and not cells[-1:]) or not name:
            continue
        if row and line[0] in " \t" and NUMBER.fullmatch(name) and len(row[2]) + len(cells) < size:
            row[2].extend([name, *cells])
            continue
        if row:
            yield row
        if "\t" in line.strip():
            name, *cells = (cell.strip() for cell in line.strip().split("\t"))
            name, cells = (name, " ".join(cells).split())
        elif cells and (not NUMBER.fullmatch(cells[0]) or len(cells) > size):
            name, cells = line[:PHYLIP_NAME_WIDTH], line[PHYLIP_NAME_WIDTH:].split()
        row = number, " ".join(name.split()), cells
    if row:
        yield row


def _assemble(path: Path, rows: Iterator[Row], size: int, header: list[str] | None) -> Samples:
    if not 0 < size <= MOST_SAMPLES:
        raise UserError(f"{path}: {size:,} samples; a matrix may hold 1 to {MOST_SAMPLES:,}")
    dtype = np.float64 if size <= DOUBLE_PRECISION_UP_TO else np.float32
    values, names = np.zeros(size * (size + 1) // 2, dtype), list[str]()
    starts = np.arange(size) * (np.arange(size) + 1) // 2
    layout = None
    for i, (line, name, cells) in enumerate(rows):
        place = f"{path}, line {line}"
        if i == size:
            raise UserError(f"{place}: more than the {size:,} rows announced")
        if header and name.casefold() != header[i].casefold():
            raise UserError(f"{place}: the row is {name!r}, but column {i + 1} is {header[i]!r}")
        if header and layout is None and len(cells) == size > 1 and not cells[0]:
            raise UserError(f"{place}: the diagonal is empty; fill it with 0")
        if header and i and not any(cells[:i]) and layout == "square":
            layout = "upper" if i == 1 else layout
        widths = {"square": size, "lower": i, "diagonal": i + 1, "upper": size}
        layout = layout or next((kind for kind in widths if widths[kind] == len(cells)), "square")
        if len(cells) != widths[layout]:
            raise UserError(
                f"{place}: {len(cells):,} distances for {name!r}, not {widths[layout]:,}"
            )
        before = values[starts[i] : starts[i] + i]
        if layout == "upper":
            row = np.concatenate([before, _numbers(place, cells[i:])])
        else:
            row = _numbers(place, cells)
        if len(row) > i and abs(row[i]) > 1e-6 * row.max():
            raise UserError(f"{place}: {name!r} is {row[i]:g} from itself; are these similarities?")
        if layout == "square" and len(odd := np.flatnonzero(~np.isclose(row[:i], before, 1e-4))):
            raise UserError(
                f"{place}: {name!r} to {names[odd[0]]!r} is {row[odd[0]]:g}, "
                f"but {before[odd[0]]:g} the other way"
            )
        before[:] = row[:i]
        if len(row) == size:
            values[starts[i + 1 :] + i] = row[i + 1 :]
        names.append(name)
    if len(names) < size:
        raise UserError(f"{path}: ends after {len(names):,} of its {size:,} rows")
    return Samples.of(names, Matrix(values, np.arange(size)), source=str(path))


def _numbers(place: str, cells: list[str]) -> Floats:
    try:
        row = np.array(cells, np.float64)
    except ValueError:
        row = np.array([parse_number(cell.replace(",", "."), ".", ",") for cell in cells])
    if len(bad := np.flatnonzero(~(np.isfinite(row) & (row >= -1e-9)))):
        raise UserError(f"{place}: {cells[bad[0]][:40]!r} is not a distance")
    return np.maximum(row, 0.0)
