"""The environment: carries out actions on a knowledge base, and says what came of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from kbqar1.actions import Action, expression_name, read_actions, read_path, read_step
from kbqar1.gate import Gate
from kbqar1.graph.backends import QueryFailed
from kbqar1.graph.knowledge import KnowledgeBase, Result
from kbqar1.graph.sparql import period_of
from kbqar1.linking import Link
from kbqar1.sexpr import (
    COMPARISONS,
    DEEPEST,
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
    comparable,
    parts,
    read_time,
    read_value,
    show,
)

MEMBERS_SHOWN, COUNTED = 5, 100
RELATIONS_SHOWN = 30
LABEL_CHARACTERS = 80


@dataclass
class Environment:
    """One question's. An action that fails changes nothing, and ends its turn."""

    kb: KnowledgeBase
    links: Sequence[Link]
    gate: Gate | None
    terse: bool = False
    """Report only whether a set has no, one or several members: for a model that reads no names."""
    expressions: dict[str, Expression] = field(default_factory=dict)
    latest: str = ""
    mistakes: int = 0
    absent_relations: int = 0
    """How often a relation was proposed that the graph does not have at that place."""
    unchecked: list[Expression] = field(default_factory=list)
    """The expressions that such a relation got into, for want of a gate."""
    _notes: list[str] = field(default_factory=list)

    def act(self, text: str) -> str:
        reports = []
        try:
            for action in read_actions(text):
                self._notes.clear()
                before = self.absent_relations
                name, expression = self._carry_out(action)
                if self.gate is None and self.absent_relations > before:
                    self.unchecked.append(expression)
                if len(parts(expression)) >= DEEPEST:
                    raise Malformed(f"{name} has grown too long; start a new expression")
                result = self.kb.execute(expression, COUNTED)
                self.expressions[name], self.latest = expression, name
                reports.append(" ".join([*self._notes, f"{name} : {self._describe(result)}"]))
        except (Malformed, QueryFailed) as mistake:
            self.mistakes += 1
            reports.append(f"error : {mistake}")
        return " ; ".join(reports)

    def resolve(self, token: str) -> Expression:
        """An expression's name, a handle, a value, or an entity's own name."""
        linked = {each.handle: each.target for each in self.links}
        return (
            self.expressions.get(token) or linked.get(token) or read_value(token) or Entity(token)
        )

    def _carry_out(self, action: Action) -> tuple[str, Expression]:
        """The expression that the action makes, and the name to keep it under."""

        def kept(token: str) -> str:
            return (
                token if token in self.expressions else expression_name(len(self.expressions) + 1)
            )

        match action.name, action.arguments:
            case "Find_relation", (token, relation):
                source = self._source(token)
                return kept(token), Join(self._step(read_step(relation), source), source)
            case "Merge", (first, second):
                if second in self.expressions and first not in self.expressions:
                    first, second = second, first
                left, right = self._set(first), self._set(second)
                return kept(first), left if left == right else And(left, right)
            case "Order", (way, token, relations):
                if way.upper().removeprefix("ARG") not in ("MAX", "MIN"):
                    raise Malformed(f"{way} is neither MAX nor MIN")
                source = reached = self._set(token)
                path: tuple[Step, ...] = ()
                for proposed in read_path(relations):
                    path += (self._step(proposed, reached),)
                    reached = Join(path[-1], reached)
                return kept(token), Order(way.upper().endswith("MAX"), source, path)
            case "Compare", (operator, relation, token):
                if operator.lower() not in COMPARISONS:
                    raise Malformed(f"{operator} is none of {', '.join(COMPARISONS)}")
                given = self.resolve(token)
                value = comparable(given if isinstance(given, Value) else None, token)
                return kept(""), self._compare(operator.lower(), relation, value)
            case "Time_constraint", (relation, token):
                if not self.latest:
                    raise Malformed("there is no expression yet to constrain")
                source, given = self._set(self.latest), self.resolve(token)
                time = read_time(given.text if isinstance(given, Value) else token)
                return self.latest, During(source, self._time_relation(relation, source), time)
        return kept(action.arguments[0]), Count(self._set(action.arguments[0]))

    def _source(self, token: str) -> Expression:
        found = self.resolve(token)
        if isinstance(found, Count):
            raise Malformed(f"{token} is a count, and can only be the answer")
        unknown = isinstance(found, Entity) and all(found != each.target for each in self.links)
        if unknown and self.kb.exists(Class(token)):
            return Class(token)
        if unknown and not self.kb.has_node(token):
            names = [*(each.handle for each in self.links), *self.expressions]
            names += self.kb.manifest.classes[:RELATIONS_SHOWN]
            raise Malformed(f"{token} is unknown ; use {' '.join(names) or 'a value'}")
        return found

    def _set(self, token: str) -> Expression:
        if isinstance(found := self._source(token), Value):
            raise Malformed(f"{token} is a value, where a set is needed")
        return found

    def _step(self, proposed: Step, source: Expression, either_way: bool = True) -> Step:
        """The environment turns a relation round if it only runs the other way."""
        known = self.kb.has_relation(proposed.relation)
        for step in (proposed, proposed.flipped())[: known * (1 + either_way)]:
            if self.kb.exists(Join(step, source)):
                self._notes += [] if step == proposed else [f"used {step} ;"]
                return step
        return self._gated(
            proposed,
            lambda: [s for s in self.kb.steps_from(source) if either_way or not s.backward],
        )

    def _gated(self, proposed: Step, present: Callable[[], Sequence[Step]]) -> Step:
        self.absent_relations += 1
        if self.gate is None:
            return proposed
        ruling = self.gate.rule(proposed, present())
        listed = " ".join(map(str, ruling.nearest[:RELATIONS_SHOWN]))
        if ruling.verdict == "refused":
            raise Malformed(
                f"no {proposed} here ; " + (f"use {listed}" if listed else "it is empty")
            )
        others = f" of {listed}" if ruling.verdict == "tentative" else ""
        self._notes.append(f"used {ruling.nearest[0]}{others} ;")
        return ruling.nearest[0]

    def _compare(self, operator: str, relation: str, value: Value) -> Compare:
        """A whole number is taken for a year where the relation holds dates."""
        if not self.kb.has_relation(relation):
            every = [Step(each) for each in self.kb.manifest.relations]
            relation = self._gated(Step(relation), lambda: every).relation
        held = self.kb.some_value(relation) if value.text.isdecimal() else None
        dated = isinstance(held, Value) and held.kind == "date" and len(value.text) == 4
        return Compare(operator, relation, replace(value, kind="date") if dated else value)

    def _time_relation(self, relation: str, source: Expression) -> str:
        """Either end of a period may be missing from every member."""
        if any(self.kb.exists(Join(Step(end), source)) for end in period_of(relation) or ()):
            return relation
        return self._step(Step(relation), source, either_way=False).relation

    def _describe(self, result: Result) -> str:
        count = len(result.members)
        if self.terse or not count:
            return ("none", "one", "several")[min(count, 2)]
        shown = [
            f"{member.name} ({self.kb.label(member)[:LABEL_CHARACTERS]})"
            if isinstance(member, Entity)
            else show(member)[:LABEL_CHARACTERS]
            for member in result.members[:MEMBERS_SHOWN]
        ]
        more = ", …" if count > MEMBERS_SHOWN else ""
        return f"{'at least ' * result.partial}{count} found: {', '.join(shown)}{more}"
