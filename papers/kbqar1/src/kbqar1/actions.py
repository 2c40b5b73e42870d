"""The six actions as text, and the actions that build a given S-expression."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kbqar1.linking import Link
from kbqar1.sexpr import (
    And,
    Compare,
    Count,
    During,
    Expression,
    Join,
    Malformed,
    Order,
    Step,
    Value,
    read_value,
    show,
)

SIGNATURES = {
    "Find_relation": "entity, value or expression | relation",
    "Merge": "expression | expression or class",
    "Order": "MAX or MIN | expression or class | relation",
    "Compare": "le, lt, ge or gt | relation | number or date",
    "Time_constraint": "relation | year, date or NOW",
    "Count": "expression",
}
CALL = re.compile(r'(\w+)\s*\[((?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]')
BAR = re.compile(r'\|(?=(?:[^"\\]*"(?:[^"\\]|\\.)*")*[^"]*$)')
MOST_ACTIONS = 12


@dataclass(frozen=True)
class Action:
    name: str
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} [ {' | '.join(self.arguments)} ]"


def read_actions(text: str) -> list[Action]:
    names, actions = {name.casefold(): name for name in SIGNATURES}, []
    for called, inside in CALL.findall(text):
        if not (name := names.get(called.casefold())):
            raise Malformed(f"{called} is no action; choose from {', '.join(SIGNATURES)}")
        arguments = tuple(argument.strip() for argument in BAR.split(inside))
        if len(arguments) != SIGNATURES[name].count("|") + 1 or not all(arguments):
            raise Malformed(f"write {name} [ {SIGNATURES[name]} ]")
        actions.append(Action(name, arguments))
    if actions and (stray := re.search(r"[^\W\d]\S*", CALL.sub(" ", text))):
        raise Malformed(f"{stray[0]} is no action; write each as Name [ arguments ]")
    if not 0 < len(actions) <= MOST_ACTIONS:
        raise Malformed(f"write from 1 to {MOST_ACTIONS} actions, such as Count [ expression1 ]")
    return actions


def read_step(text: str) -> Step:
    return Step(text.removeprefix("^").strip(), text.startswith("^"))


def read_path(text: str) -> tuple[Step, ...]:
    return tuple(read_step(part.strip()) for part in text.split(" / "))


def expression_name(number: int) -> str:
    return f"expression{number}"


def to_actions(expression: Expression, links: Sequence[Link]) -> tuple[list[Action], str]:
    """The reference actions, and the name of the expression in which they leave the answer."""
    actions: list[Action] = []
    opened: list[str] = []

    def handle(atom: Expression) -> str:
        for each in links:
            both_values = isinstance(atom, Value) and isinstance(each.target, Value)
            if each.target == atom or (both_values and _same_value(atom, each.target)):
                return each.handle
        return show(atom)

    def emit(name: str, *arguments: str, target: str = "") -> str:
        actions.append(Action(name, arguments))
        if target not in opened:
            opened.append(target := expression_name(len(opened) + 1))
        return target

    def build(part: Expression) -> str:
        match part:
            case Join(step, source):
                return emit("Find_relation", inner := build(source), str(step), target=inner)
            case And(left, right):
                first, second = sorted((build(left), build(right)), key=lambda n: n not in opened)
                return emit("Merge", first, second, target=first)
            case Order(greatest, source, path):
                inner, way = build(source), " / ".join(map(str, path))
                return emit("Order", "MAX" if greatest else "MIN", inner, way, target=inner)
            case Compare(operator, relation, value):
                return emit("Compare", operator, relation, handle(value))
            case During(source, relation, time):
                if (inner := build(source)) not in opened:  # it acts on the latest expression
                    inner = emit("Merge", inner, inner)
                given = read_value(time)
                return emit(
                    "Time_constraint", relation, handle(given) if given else time, target=inner
                )
            case Count(source):
                return emit("Count", inner := build(source), target=inner)
        return handle(part)

    answer = build(expression)
    return actions, answer


def _same_value(first: Expression, second: Expression) -> bool:
    """A year is linked as a number, and 5.0 is 5."""
    texts = [re.sub(r"\.0+$", "", each.text) for each in (first, second) if isinstance(each, Value)]
    return texts[0] == texts[1]
