"""Reads delimited text as people and spreadsheets really save it, and writes it for them.

The header is the first row that names the wanted columns, under any common delimiter. So titles
above it, other encodings, empty rows, and reordered or extra columns change nothing.
"""

import codecs
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.errors import UserError
from icml26.files import require_file, write_atomically

MAX_BYTES = 500_000_000
HEADER_SEARCH_ROWS = 50
DELIMITERS = (",", "\t", ";", "|", " ")
MISSING_MARKS = frozenset({"NaN", "n/a", "N/A", "#N/A", "#REF!", "#VALUE!", "NULL"})
FORMULA = re.compile(r"'*[=+\-@]")

Aliases = Mapping[str, Sequence[str]]
"""Each wanted column's name, and the other names that it may go by."""


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    cells: dict[str, list[str]]

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def text(self, column: str) -> list[str]:
        """A column in which no cell may be empty."""
        values = self.cells[column]
        if "" in values:
            raise self.error(values.index(""), f"the {column} is missing")
        return values

    def names(self, column: str) -> list[str]:
        """Labels or identifiers. `3.0` is `3`, as pandas saves whole numbers that way."""
        values = [" ".join(value.split()) for value in self.text(column)]
        for row, value in enumerate(values):
            if value in MISSING_MARKS:
                raise self.error(row, f"the {column} is missing ({value})")
        if all(re.fullmatch(r"-?\d+(\.0+)?", value) for value in values):
            return [value.partition(".")[0] for value in values]
        return values

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column of finite numbers, with a decimal point or comma and any digit grouping."""
        values = self.text(column)
        try:
            numbers = np.array(values, dtype=np.float64)
        except ValueError:
            numbers = self._localised_numbers(column, values)
        bad = np.flatnonzero(~np.isfinite(numbers))
        if len(bad):
            raise self.error(bad[0], f"{column} {values[bad[0]]!r} is not a number")
        return numbers

    def error(self, row: int, cause: str) -> UserError:
        return UserError(f"{self.path}, line {self.lines[row]}: {cause}")

    def _localised_numbers(self, column: str, values: list[str]) -> NDArray[np.float64]:
        with_point = np.array([parse_number(value, ".", ",") for value in values])
        with_comma = np.array([parse_number(value, ",", ".") for value in values])
        point_misses, comma_misses = np.isnan(with_point).sum(), np.isnan(with_comma).sum()
        differing = np.flatnonzero(with_point != with_comma)
        if point_misses == comma_misses == 0 and len(differing):
            raise self.error(
                differing[0],
                f"{column} {values[differing[0]]!r} could hold a decimal comma or a thousands "
                "separator; write it with a decimal point and no grouping",
            )
        return with_point if point_misses <= comma_misses else with_comma


def parse_number(text: str, decimal: str, grouping: str) -> float:
    """NaN if the text is not a number written with these two marks."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").lstrip("'")
    text = re.sub(r"(?<=\d)[\s'’](?=\d{3})", grouping, text)
    whole = rf"(\d*|[1-9]\d{{0,2}}(\{grouping}\d{{3}})+)"
    if not re.fullmatch(rf"[-+]?(?=.?\d){whole}(\{decimal}\d*)?([eE][-+]?\d+)?", text):
        return np.nan
    return float(text.replace(grouping, "").replace(decimal, "."))


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    require_file(path, max_bytes)
    return decode(path, path.read_bytes())


def decode(path: Path, raw: bytes) -> str:
    """The text of a file saved as UTF-8, UTF-16, UTF-32 or Windows-1252."""
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{path}: a workbook or an archive, not text; save it as CSV")
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encodings = ["utf-32"]
    elif raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif raw[1:8:2] == bytes(4):
        encodings = ["utf-16-le"]
    elif raw[0:8:2] == bytes(4):
        encodings = ["utf-16-be"]
    else:
        encodings = ["utf-8", "cp1252"]
    for encoding in encodings:
        try:
            text = raw.decode(encoding).rstrip("\x00\x1a")
        except UnicodeDecodeError:
            continue
        if "\x00" not in text:
            return unicodedata.normalize("NFC", text.replace("\ufeff", ""))
    raise UserError(f"{path}: not a text file")


class NoHeader(UserError):
    """No row names the required columns."""


def read_table(
    path: Path,
    required: Aliases,
    optional: Aliases | None = None,
    others: bool = False,
    text: str | None = None,
) -> Table:
    """Read the named columns. Names match whatever their case, spacing and punctuation.

    With `others`, every further column that has a heading is read too, under that heading.
    `text` is the file's content, where the caller has had to unpack it.
    """
    text = read_text(path) if text is None else text
    wanted = {**required, **(optional or {})}
    for delimiter in DELIMITERS:
        rows = split_rows(path, text, delimiter)
        for _, header in itertools.islice(rows, HEADER_SEARCH_ROWS):
            positions = find_columns(header, wanted)
            if required.keys() <= positions.keys():
                taken = set(itertools.chain(*positions.values()))
                for index, heading in enumerate(header):
                    if others and heading and index not in taken:
                        positions.setdefault(heading, []).append(index)
                return _collect(path, rows, header, positions)
    raise NoHeader(f"{path}: found no header row with the columns {', '.join(required)}")


def split_rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not empty."""
    if delimiter == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}") from error


def unquoted(cell: str) -> str:
    """A cell of a line that was split by hand, without the quotation marks of a CSV writer."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell) if cell.startswith('"') else None
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _plain(name: str) -> str:
    """`Time (us)`, `#time` and `TIME` are all `time`."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", name.casefold())


def find_columns(header: Sequence[str], wanted: Aliases) -> dict[str, list[int]]:
    """Where in the header each wanted column stands, if it does."""
    plain = [_plain(cell) for cell in header]
    positions = {}
    for column, aliases in wanted.items():
        name = next((name for name in map(_plain, (column, *aliases)) if name in plain), None)
        if name is not None:
            positions[column] = [index for index, cell in enumerate(plain) if cell == name]
    return positions


def _collect(
    path: Path,
    rows: Iterator[tuple[int, list[str]]],
    header: list[str],
    positions: dict[str, list[int]],
) -> Table:
    for column, found in positions.items():
        if len(found) > 1:
            raise UserError(f"{path}: the header names the column {column} twice")
    table = Table(path, [], {column: [] for column in positions})
    width = len(header)
    for line, cells in rows:
        if cells == header or (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise UserError(f"{path}, line {line}: {len(cells)} cells under {width} headings")
            cells += [""] * (width - len(cells))
        table.lines.append(line)
        for column, (position,) in positions.items():
            table.cells[column].append(cells[position])
    if not table.lines:
        raise UserError(f"{path}: holds a header but no rows")
    return table


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run gets a leading apostrophe, which `unguarded` drops."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row]
        for row in itertools.chain([header], rows)
    )
    write_atomically(path, text.getvalue())


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell
