"""S-expressions: the logical forms of GrailQA and WebQSP, each of which denotes a set."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from icml26.errors import UserError

NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
DATE = re.compile(r"[0-9]{4}(-[01][0-9](-[0-3][0-9](T[0-9:.]+Z?)?)?)?")
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"[^\s()]*|<[^\s<>]*>|[()]|[^\s()]+')
DEEPEST = 24
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
NOW = "NOW"


class Malformed(UserError):
    """Not a logical form."""


@dataclass(frozen=True)
class Entity:
    name: str


@dataclass(frozen=True)
class Class:
    name: str


@dataclass(frozen=True)
class Value:
    text: str
    kind: Literal["number", "date", "text"]


@dataclass(frozen=True)
class Step:
    """An edge, followed from its subject to its object, or else `backward`."""

    relation: str
    backward: bool = False

    def flipped(self) -> "Step":
        return Step(self.relation, not self.backward)

    def __str__(self) -> str:
        return f"^{self.relation}" if self.backward else self.relation


@dataclass(frozen=True)
class Join:
    """All that one step reaches from the source: (JOIN (R r) x), or (JOIN r x) if backward."""

    step: Step
    source: "Expression"


@dataclass(frozen=True)
class And:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Order:
    """The members from which the path reaches the greatest, or the least, value. Ties all stay."""

    greatest: bool
    source: "Expression"
    path: tuple[Step, ...]


@dataclass(frozen=True)
class Compare:
    operator: str
    relation: str
    value: Value


@dataclass(frozen=True)
class During:
    """(TC x r t): the members whose period overlaps the time t, or whose date falls in it."""

    source: "Expression"
    relation: str
    time: str


@dataclass(frozen=True)
class Count:
    source: "Expression"


Expression = Entity | Class | Value | Join | And | Order | Compare | During | Count


def read_value(token: str) -> Value | None:
    """`5`, `1999-01-01`, `"text"`, or one of those with `^^` and a data type. None for a name."""
    quoted = re.fullmatch(r'("(?:[^"\\]|\\.)*")(?:@[\w-]+|\^\^(.*))?', token, re.S)
    if quoted:
        try:
            text, datatype = json.loads(quoted[1], strict=False), quoted[2] or "string"
        except ValueError as error:
            raise Malformed(f"{token} is not a valid string") from error
    else:
        text, _, datatype = token.partition("^^")
    if datatype.rstrip(">").endswith("string"):
        return Value(text, "text")
    dated = re.search("(?i)year|date", datatype) or not NUMBER.fullmatch(text)
    if dated and (date := DATE.fullmatch(re.sub(r"(?<=.{4})[+-]\d\d:\d\d$", "", text))):
        return Value(date[0], "date")
    if NUMBER.fullmatch(text):
        return Value(text, "number")
    return Value(text, "text") if datatype else None


def read_time(token: str) -> str:
    if token.upper() == NOW:
        return NOW
    value = read_value(token)
    if not (value and DATE.fullmatch(value.text)):
        raise Malformed(f"{token} is not a year, a date or NOW")
    return value.text


def parse(text: str) -> Expression:
    stack: list[list[Any]] = [[]]
    for token in TOKEN.findall(text):
        if token == "(":
            stack.append([])
            if len(stack) > DEEPEST:
                raise Malformed(f"the expression is nested more than {DEEPEST} deep")
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) == 1:
            raise Malformed("a bracket is closed that was never opened")
        else:
            closed = stack.pop()
            stack[-1].append(closed)
    if len(stack) > 1 or len(stack[0]) != 1:
        raise Malformed("expected one expression, with every bracket closed")
    return _expression(stack[0][0], Class)


def _expression(tree: Any, atom: type[Entity] | type[Class]) -> Expression:
    """A bare name is an entity where it is joined from, and elsewhere a class."""
    if isinstance(tree, str):
        return read_value(tree) or atom(tree)
    head, *rest = tree or [""]
    match str(head).upper(), rest:
        case "JOIN", [relation, source]:
            joined = _expression(source, Entity)
            for step in reversed(_path(relation)):
                joined = Join(step.flipped(), _as_set(joined))
            return joined
        case "AND", [left, right]:
            return And(_set(left), _set(right))
        case "ARGMAX" | "ARGMIN" as name, [source, relation]:
            return Order(name == "ARGMAX", _set(source), _path(relation))
        case "LT" | "LE" | "GT" | "GE" as name, [str(relation), str(token)]:
            return Compare(name.lower(), relation, comparable(read_value(token), token))
        case "TC", [source, str(relation), str(time)]:
            return During(_set(source), relation, read_time(time))
        case "COUNT", [source]:
            return Count(_set(source))
        case "ENTITY", [str(name)]:
            return Entity(name)
    raise Malformed(f"({head} …) with {len(rest)} argument(s) is no operator that we know")


def comparable(value: Value | None, token: str) -> Value:
    if value is None or value.kind == "text":
        raise Malformed(f"{token} is neither a number nor a date")
    return value


def _as_set(expression: Expression) -> Expression:
    if isinstance(expression, Count):
        raise Malformed("COUNT can only be outermost")
    return expression


def _set(tree: Any) -> Expression:
    found = _as_set(_expression(tree, Class))
    if isinstance(found, Value):
        raise Malformed(f"{found.text} is a value, where a set is needed")
    return found


def _path(tree: Any) -> tuple[Step, ...]:
    match tree:
        case str():
            return (Step(tree),)
        case ["R", inner]:
            return tuple(step.flipped() for step in reversed(_path(inner)))
        case ["JOIN", first, second]:
            return _path(first) + _path(second)
    raise Malformed("a relation is a name, (R relation) or (JOIN relation relation)")


def show(expression: Expression) -> str:
    """The text from which `parse` gives the expression back."""

    def as_set(inner: Expression) -> str:
        return f"(ENTITY {inner.name})" if isinstance(inner, Entity) else show(inner)

    match expression:
        case Entity(name) | Class(name):
            return name
        case Value(text, "text"):
            return json.dumps(text, ensure_ascii=False)
        case Value(text, kind):
            return f"{text}^^gYear" if kind == "date" and text.isdecimal() else text
        case Join(step, source):
            inner = (
                f"(AND {source.name} {source.name})" if isinstance(source, Class) else show(source)
            )
            return f"(JOIN {_show_path([step.flipped()])} {inner})"
        case And(left, right):
            return f"(AND {as_set(left)} {as_set(right)})"
        case Order(greatest, source, path):
            return (
                f"({'ARGMAX' if greatest else 'ARGMIN'} {as_set(source)} {_show_path(list(path))})"
            )
        case Compare(operator, relation, value):
            return f"({operator} {relation} {show(value)})"
        case During(source, relation, time):
            return f"(TC {as_set(source)} {relation} {time})"
        case Count(source):
            return f"(COUNT {as_set(source)})"


def _show_path(path: list[Step]) -> str:
    first = f"(R {path[0].relation})" if path[0].backward else path[0].relation
    return f"(JOIN {first} {_show_path(path[1:])})" if path[1:] else first


def parts(expression: Expression) -> list[Expression]:
    """The expression and all that is inside it, from left to right."""
    match expression:
        case And(left, right):
            return [expression, *parts(left), *parts(right)]
        case Compare(value=value):
            return [expression, value]
        case Join(source=source) | Order(source=source) | During(source=source) | Count(source):
            return [expression, *parts(source)]
    return [expression]


def shape(expression: Expression) -> str:
    """Its operators alone, by which compositions are told apart."""
    return " ".join(type(part).__name__ for part in parts(expression))


def relations_in(expression: Expression) -> list[str]:
    found = []
    for part in parts(expression):
        match part:
            case Join(Step(relation)) | Compare(relation=relation) | During(relation=relation):
                found.append(relation)
            case Order(path=path):
                found += [step.relation for step in path]
    return list(dict.fromkeys(found))
