"""Reads questions: our own JSON Lines, WebQSP, GrailQA, GraphQuestions, PathQuestion and WC2014."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.records import Record, read_lines, read_records, tidy, write_records
from kbqar1 import freebase
from kbqar1.graph.names import name_as_label, own_name
from kbqar1.sexpr import And, Entity, Expression, Join, Malformed, Step, parse, parts, show


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[frozenset[str], ...] = ()
    """The acceptable answer sets. A member is an entity's name or label, or a value."""
    form: Expression | None = None
    entities: tuple[tuple[str, str], ...] = ()
    """The gold entities, each as its name and its label."""
    kind: str = ""
    """A label to report scores by, such as GrailQA's level."""


def split_of(topic: str) -> str:
    """60%, 10% and 30% of the topic entities."""
    tenth = hashlib.sha256(topic.encode()).digest()[0] * 10 // 256
    return "train" if tenth < 6 else "validation" if tenth < 7 else "test"


def read_questions(path: str | Path) -> list[Question]:
    path = Path(path)
    if path.suffix.lower() in (".txt", ".tsv"):
        questions = list(_paths(path))
    else:
        records = (
            each
            for record in read_records(path)
            for each in record.records("Questions") or [record]
        )
        questions = list(map(_question, records))
    if not questions:
        raise UserError(f"{path}: holds no questions")
    return [each if each.entities else _with_entities(each) for each in questions]


def write_questions(path: Path, questions: Sequence[Question]) -> None:
    write_records(
        path,
        (
            {
                "question": each.text,
                "answers": sorted(each.answers[0]) if each.answers else None,
                "s_expression": each.form and show(each.form),
                "kind": each.kind,
            }
            for each in questions
        ),
    )


def _with_entities(question: Question) -> Question:
    named = (
        [part.name for part in parts(question.form) if isinstance(part, Entity)]
        if question.form
        else []
    )
    return replace(question, entities=tuple((n, name_as_label(n)) for n in dict.fromkeys(named)))


def _question(record: Record) -> Question:
    if not (text := record.text("question", "RawQuestion")):
        raise record.error("the question is empty")
    try:
        return _webqsp(text, record) if record.get("Parses") else _grailqa(text, record)
    except Malformed as error:
        raise record.error(str(error)) from error


def _answer_set(record: Record, *names: str) -> frozenset[str]:
    given: Any = record.get(*names)
    items = (
        each if isinstance(each, dict) else {"answer": each}
        for each in (given if isinstance(given, list) else [given])
    )
    return frozenset(
        Record(record.place, item).text("answer", "answer_argument", "AnswerArgument")
        for item in items
    )


def _grailqa(text: str, record: Record) -> Question:
    """Also GraphQuestions, which has only the graph; AgentBench's copies; and our own layout."""
    form, entities = None, []
    if graph := record.get("graph_query"):
        query = Record.of(f"{record.place}, graph_query", graph)
        nodes = [node for node in query.records("nodes") if node.get("node_type") == "entity"]
        entities = [(node.text("id"), node.text("friendly_name", default="")) for node in nodes]
        if not record.get("s_expression"):
            with suppress(Malformed):  # the question can still be asked and marked
                form = freebase.from_graph_query(query)
    if written := record.text("s_expression", default=""):
        form = parse(written)
    if isinstance(named := record.get("entities"), dict):
        entities = [(str(name), label) for label, name in named.items()]
    answers = (
        ()
        if record.get("answers", "answer") is None
        else (_answer_set(record, "answers", "answer"),)
    )
    return Question(text, answers, form, tuple(entities), record.text("kind", "level", default=""))


def _webqsp(text: str, record: Record) -> Question:
    """Every parse's answers are acceptable, and the first with a chain gives the logical form."""
    parses, form = record.records("Parses"), None
    entities: tuple[tuple[str, str], ...] = ()
    for each in parses:
        if form is None and each.get("InferentialChain") and each.get("TopicEntityMid"):
            with suppress(Malformed):
                form, entities = freebase.from_webqsp(each), freebase.entities_of(each)
    answers = tuple(_answer_set(each, "Answers") for each in parses if each.get("Answers"))
    return Question(text, answers, form, entities)


def _paths(path: Path) -> Iterator[Question]:
    """PathQuestion has three columns. WC2014 has six, with two paths that must meet."""
    for number, line in enumerate(read_lines(path), 1):
        cells = [tidy(cell) for cell in line.rstrip().split("\t")]
        if not any(cells):
            continue
        if len(cells) < 3 or cells[2].count("#") < 2:
            raise UserError(f"{path}, line {number}: expected a question, its answers and a path")
        listed = cells[3] if cells[3:] else _bracketed(cells[1])
        answers = frozenset(own_name(name).removeprefix(":") for name in listed.split("/") if name)
        forms = [_chain(each.partition("#<end>")[0].split("#")) for each in cells[2].split("*")]
        yield Question(cells[0], (answers,), reduce(And, forms))


def _bracketed(cell: str) -> str:
    """The set in `answer(first/second/)`, where the names may hold brackets too."""
    for found in re.finditer(r"\(", cell):
        if cell[: found.start()] in (inside := cell[found.end() : -1]).split("/"):
            return inside
    return cell


def _chain(path: Sequence[str]) -> Expression:
    form: Expression = Entity(own_name(path[0]))
    for relation in path[1::2]:
        form = Join(Step(own_name(relation)), form)
    return form
