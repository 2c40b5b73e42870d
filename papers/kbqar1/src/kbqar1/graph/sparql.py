"""Compiles S-expressions to SPARQL 1.1. Every name and literal is escaped on the way."""

import datetime
import itertools
import re
from collections.abc import Callable, Sequence

from kbqar1.graph.names import Names
from kbqar1.sexpr import (
    COMPARISONS,
    NOW,
    NUMBER,
    And,
    Class,
    Compare,
    Count,
    During,
    Entity,
    Expression,
    Join,
    Malformed,
    Order,
    Step,
    Value,
    parts,
)

PERIODS = (
    ("from", "to"),
    ("from_date", "to_date"),
    ("start", "end"),
    ("start_date", "end_date"),
    ("startDate", "endDate"),
    ("start_time", "end_time"),
)
"""The endings of two relations that together give a period."""
MOST_ORDERS = 4  # each doubles the query
ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def string(text: str) -> str:
    escaped = "".join(ESCAPES.get(character, character) for character in text)
    # Some parsers expand \u0022 before they look for a string's end, so no backslash may meet a u.
    pieces = re.split(r"(?<=\\)(?=[uU])", escaped.encode(errors="replace").decode())
    quoted = ", ".join(f'"{piece}"' for piece in pieces)
    return f"CONCAT({quoted})" if pieces[1:] else quoted


def period_of(relation: str) -> tuple[str, str] | None:
    """The relations of the start and the end, if this is one of such a pair."""
    for pair in PERIODS:
        if found := re.fullmatch(rf"(.*[_.:/#]|)(?:{'|'.join(pair)})(>?)", relation):
            return found[1] + pair[0] + found[2], found[1] + pair[1] + found[2]
    return None


Listing = Callable[[Expression], Sequence[str] | None]
"""The IRIs of a set's members, where it is worth writing those in place of its pattern."""


class Compiler:
    """Makes the parts of one query, in which no helper variable is used twice."""

    def __init__(self, names: Names, listing: Listing | None = None) -> None:
        self._names, self._listing, self._numbers = names, listing, itertools.count(1)

    def variable(self) -> str:
        return f"?x{next(self._numbers)}"

    def iri(self, name: str) -> str:
        return f"<{self._names.iri(name)}>"

    def edge(self, start: str, step: Step, end: str) -> str:
        start, end = (end, start) if step.backward else (start, end)
        return f"{start} {self.iri(step.relation)} {end} ."

    def members(self, expression: Expression, x: str) -> str:
        """A graph pattern that binds the variable `x` to each member."""
        match expression:
            case Entity(name):
                return f"VALUES {x} {{ {self.iri(name)} }}"
            case Class(name):
                return f"{x} <{self._names.type_relation}> {self.iri(name)} ."
            case Join(step, Entity(name)):
                return self.edge(self.iri(name), step, x)
            case Join(step, Value() as value):
                v = self.variable()
                return f"{self.edge(v, step, x)} FILTER({holds(v, '=', value)})"
            case Join(step, source):
                y = self.variable()
                return f"{self.distinct(source, y)} {self.edge(y, step, x)}"
            case And(left, right):
                sides = ((self._listed(side, x), side) for side in (left, right))
                ordered = sorted(sides, key=lambda pair: not pair[0])
                return " ".join(listed or self.members(side, x) for listed, side in ordered)
            case Compare(operator, relation, value):
                v = self.variable()
                test = holds(v, COMPARISONS[operator], value)
                return f"{self.edge(x, Step(relation), v)} FILTER({test})"
            case During():
                return self._during(expression, x)
            case Order():
                return self._extreme(expression, x)
        raise Malformed("a value or a count stands where a set is needed")

    def distinct(self, expression: Expression, x: str) -> str:
        """Each member once. Otherwise a chain of hops would cost as much as it has paths."""
        if listed := self._listed(expression, x):
            return listed
        pattern = self.members(expression, x)
        return (
            pattern
            if len(parts(expression)) <= 2
            else f"{{ SELECT DISTINCT {x} WHERE {{ {pattern} }} }}"
        )

    def _listed(self, expression: Expression, x: str) -> str:
        iris = self._listing(expression) if self._listing and len(parts(expression)) > 2 else None
        return "" if iris is None else f"VALUES {x} {{ {' '.join(f'<{iri}>' for iri in iris)} }}"

    def _during(self, expression: During, x: str) -> str:
        """A period with no start, or no end, is open on that side."""
        now = expression.time == NOW
        time = Value(datetime.date.today().isoformat() if now else expression.time, "date")
        source = self.distinct(expression.source, x)
        if not (period := period_of(expression.relation)):
            v = self.variable()
            edge = self.edge(x, Step(expression.relation), v)
            return f"{source} {edge} FILTER({holds(v, '=', time)})"
        bounds = []
        for relation, operator in zip(period, ("<=", ">="), strict=True):
            v = self.variable()
            optional = f"OPTIONAL {{ {self.edge(x, Step(relation), v)} }}"
            bounds.append(f"{optional} FILTER(!BOUND({v}) || {holds(v, operator, time)})")
        return f"{{ {source} {' '.join(bounds)} }}"

    def _extreme(self, expression: Order, x: str) -> str:
        def reaching(start: str, value: str) -> str:
            stops = [start, *(self.variable() for _ in expression.path[1:]), value]
            edges = map(self.edge, stops, expression.path, stops[1:])
            source = self.distinct(expression.source, start)
            return f"{source} {' '.join(edges)} FILTER(isLiteral({value}))"

        v, w, best = self.variable(), self.variable(), self.variable()
        aggregate = f"({'MAX' if expression.greatest else 'MIN'}({w}) AS {best})"
        return (
            f"{{ {{ SELECT {aggregate} WHERE {{ {reaching(self.variable(), w)} }} }} "
            f"{reaching(x, v)} FILTER({v} = {best}) }}"
        )


def holds(variable: str, operator: str, value: Value) -> str:
    """Dates compare as text, as far as both go, so that a year compares with a day."""
    if value.kind == "number":
        if not NUMBER.fullmatch(value.text):
            raise Malformed(f"{value.text} is not a number")
        return f"(isNumeric({variable}) && {variable} {operator} {value.text})"
    given, own = string(value.text), f"STR({variable})"
    if value.kind == "date":
        own, given = f"SUBSTR({own}, 1, {len(value.text)})", f"SUBSTR({given}, 1, STRLEN({own}))"
    return f"(isLiteral({variable}) && {own} {operator} {given})"


def to_sparql(expression: Expression, names: Names, listing: Listing | None = None) -> str:
    if sum(isinstance(part, Order) for part in parts(expression)) > MOST_ORDERS:
        raise Malformed(f"an expression may be ordered at most {MOST_ORDERS} times")
    counting = isinstance(expression, Count)
    source = expression.source if isinstance(expression, Count) else expression
    selected = "(COUNT(DISTINCT ?x) AS ?count)" if counting else "DISTINCT ?x"
    return f"SELECT {selected} WHERE {{ {Compiler(names, listing).members(source, '?x')} }}"
