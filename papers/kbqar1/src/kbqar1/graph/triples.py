"""Reads a graph's file as triples: a table, or any RDF syntax that Oxigraph knows."""

import gzip
import io
import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from icml26 import log
from icml26.errors import UserError, one_line
from icml26.files import require_file
from icml26.records import WHOLE_BYTES, read_lines, tidy
from icml26.tables import find_columns, read_text, split_rows, unquoted
from kbqar1.graph.names import ALIAS, OWN, RDF_TYPE, RDFS_LABEL, own_name
from kbqar1.sexpr import DATE, NUMBER

MAX_BYTES = 100_000_000_000
XSD = "http://www.w3.org/2001/XMLSchema#"
COLUMNS = {
    "subject": ("head", "source", "from", "s", "node1"),
    "relation": ("predicate", "property", "rel", "p", "r"),
    "object": ("tail", "target", "to", "value", "o", "node2"),
}
SPECIAL = {"type": RDF_TYPE, "label": RDFS_LABEL, "alias": ALIAS}
SPECIAL |= {"rdf:type": RDF_TYPE, "rdfs:label": RDFS_LABEL}
HEADER_ROWS = 10
LOCAL_FIGURE = re.compile(r"\d{1,4}([./ -])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}|\d+(,\d+)+(\.\d+)?")
"""A date or a number as a spreadsheet shows it, whose meaning depends on the country."""


def read_triples(path: Path) -> Iterator[Quad]:
    require_file(path, MAX_BYTES)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".tsv", ".txt", ".csv", ".tab"):
        return _from_table(path)
    if not (syntax := RdfFormat.from_extension(suffix[1:].replace("owl", "rdf"))):
        raise UserError(f"{path}: name a .tsv, .csv, .nt, .ttl, .nq or .rdf file, or an endpoint")
    return _from_rdf(path, syntax)


def _from_rdf(path: Path, syntax: RdfFormat) -> Iterator[Quad]:
    """Named graphs are merged, and blank nodes are given IRIs so that queries can name them."""
    zipped, blanks = path.suffix.lower() == ".gz", f"urn:blank:{own_name(path.name)}:"

    def named(term: Any) -> Any:
        return NamedNode(blanks + term.value) if isinstance(term, BlankNode) else term

    small = not zipped and path.stat().st_size <= WHOLE_BYTES and syntax != RdfFormat.RDF_XML
    try:
        opener: Any = gzip.open if zipped else open
        with io.BytesIO(read_text(path).encode()) if small else opener(path, "rb") as source:
            for quad in parse(source, syntax, base_iri="http://example.org/"):
                yield Quad(named(quad.subject), quad.predicate, named(quad.object))
    except (SyntaxError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        cause = getattr(error, "msg", None) or one_line(error)
        raise UserError(f"{path}: not valid {syntax.name} ({tidy(cause)[:200]})") from error


def _split(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Tabs, or the bars of MetaQA, stream; commas and semicolons go through a CSV reader."""
    lines = read_lines(path, MAX_BYTES)
    opening = list(itertools.islice(lines, HEADER_ROWS))
    delimiter = max("\t|;,", key=lambda mark: sum(line.count(mark) >= 2 for line in opening))
    if delimiter in ";,":
        yield from split_rows(path, "".join([*opening, *lines]), delimiter)
        return
    for number, line in enumerate(itertools.chain(opening, lines), 1):
        if line.replace(delimiter, "").strip():
            yield number, [unquoted(cell.strip()) for cell in line.split(delimiter)]


def _rows(path: Path) -> Iterator[tuple[str, ...]]:
    """Under a header the three columns may stand anywhere; without one they are all there is."""
    rows = _split(path)
    opening, header, places = list(itertools.islice(rows, HEADER_ROWS)), [], [0, 1, 2]
    for count, (_, cells) in enumerate(opening, 1):
        if len(found := find_columns(cells, COLUMNS)) == len(COLUMNS):
            opening, header, places = opening[count:], cells, [found[c][0] for c in COLUMNS]
            break
    for line, cells in itertools.chain(opening, rows):
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        triple = tuple(tidy(cells[place]) if place < len(cells) else "" for place in places)
        if not all(triple) or any(cells[len(header) or len(places) :]):
            raise UserError(f"{path}, line {line}: expected a subject, a relation and an object")
        yield triple


def _datatype(cell: str) -> str | None:
    """A code with a leading zero is no number."""
    if cell[0] not in "+-0123456789":
        return None
    if NUMBER.fullmatch(cell):
        if re.match(r"\+|-?0[0-9]", cell):
            return None
        return "double" if "e" in cell.lower() else "decimal" if "." in cell else "integer"
    if DATE.fullmatch(cell):
        return "dateTime" if "T" in cell else "date" if cell[7:] else "gYearMonth"
    return None


def _survey(path: Path) -> tuple[dict[str, set[str]], set[str]]:
    """Each relation's numbers that are names, as the film 2001 is; and the relations with dates.

    A number that is also a subject is a name, unless most of its relation's objects are values.
    """
    subjects, objects, dated = set(), defaultdict[str, Counter[str]](Counter), set()
    sizes, doubtful = Counter[str](), ""
    for subject, relation, target in _rows(path):
        sizes[relation] += 1
        if _datatype(subject):
            subjects.add(subject)
        if kind := _datatype(target):
            objects[relation][target] += 1
            if kind.startswith(("date", "gYear")):
                dated.add(relation)
        elif not doubtful and LOCAL_FIGURE.fullmatch(target):
            doubtful = target
    if doubtful:
        log.warn(f"{path}: {doubtful} is read as a name; write values like 2004-05-31 or 1200.5")
    names = {}
    for relation, held in objects.items():
        values = sum(count for target, count in held.items() if target not in subjects)
        if 2 * values < sizes[relation]:
            ids = 2 * held.total() > sizes[relation]  # then even those that are never subjects
            names[relation] = set(held) if ids else held.keys() & subjects
    return names, dated


def _from_table(path: Path) -> Iterator[Quad]:
    names, dated = _survey(path)

    @lru_cache(100_000)
    def node(cell: str) -> NamedNode:
        return NamedNode(OWN + own_name(cell).removeprefix(":"))

    for subject, relation, target in _rows(path):
        special, kind = (
            SPECIAL.get(relation),
            None if target in names.get(relation, ()) else _datatype(target),
        )
        end: NamedNode | Literal
        if special in (RDFS_LABEL, ALIAS):
            end = Literal(target)
        elif kind:
            is_year = relation in dated and len(target) == 4 and target.isdecimal()
            end = Literal(target, datatype=NamedNode(XSD + ("gYear" if is_year else kind)))
        else:
            end = node(target)
        yield Quad(node(subject), NamedNode(special) if special else node(relation), end)
