"""Questions made from a graph alone: random logical forms, worded with the relations' own names."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress

from icml26.errors import UserError
from kbqar1.graph.backends import QueryFailed
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.graph.names import in_words
from kbqar1.graph.sparql import period_of
from kbqar1.questions import Question
from kbqar1.sexpr import (
    NOW,
    And,
    Class,
    Compare,
    Count,
    During,
    Entity,
    Expression,
    Join,
    Order,
    Step,
    Value,
    parts,
)

EDGES_A_RELATION = 300
LARGEST_SET = 300
ATTEMPTS = 30  # for each question wanted
OPENINGS = ("what is {} ?", "who is {} ?", "which is {} ?", "{} ?", "name {}", "what are {} ?")
COUNTING = ("how many are {} ?", "count {}", "what is the number of {} ?")
FORWARD = ("the {r} of {x}", "the {r} of {x}", "{x} 's {r}")
BACKWARD = ("those whose {r} is {x}", "those with {r} {x}")
EXTREMES = {True: ("highest", "largest", "greatest"), False: ("lowest", "smallest", "least")}
BOUNDS = {
    "gt": ("above", "more than"),
    "ge": ("at least",),
    "lt": ("below", "less than"),
    "le": ("at most",),
}


class DeadEnd(Exception):
    """The form cannot be extended in the way that was drawn."""


class Sampler:
    def __init__(self, kb: KnowledgeBase, rng: random.Random) -> None:
        self.kb, self.rng = kb, rng
        self._steps = [
            Step(each, back) for each in kb.manifest.relations for back in (False, False, True)
        ]

    def _pick(self, options: list[Step]) -> Step:
        if not options:
            raise DeadEnd
        return self.rng.choice(options + [step for step in options if not step.backward])

    def _members(self, form: Expression) -> list[Entity | Value]:
        members, partial = self.kb.execute(form, LARGEST_SET)
        if partial or not members:
            raise DeadEnd
        return list(members)

    def _measure(self, form: Expression, kinds: tuple[str, ...]) -> tuple[Step, Value]:
        """A relation from the set to numbers or dates, and one of its values."""
        steps = [step for step in self.kb.steps_from(form) if not step.backward]
        held = {step: self.kb.some_value(step.relation) for step in steps}
        step = self._pick([s for s, v in held.items() if isinstance(v, Value) and v.kind in kinds])
        if not isinstance(value := self.rng.choice(self._members(Join(step, form))), Value):
            raise DeadEnd
        return step, value

    def _first_hop(self) -> Expression:
        step = self._pick(self._steps)
        edge = "?y <{}> ?x" if step.backward else "?x <{}> ?y"
        pattern = edge.format(self.kb.names.iri(step.relation))
        rows = self.kb.select(f"SELECT ?x WHERE {{ {pattern} }} LIMIT {EDGES_A_RELATION}").rows
        if not (
            rows and isinstance(start := self.kb.member(self.rng.choice(sorted(rows))[0]), Entity)
        ):
            raise DeadEnd
        return Join(step, start)

    def _hop(self, form: Expression) -> Expression:
        if not isinstance(self._members(form)[0], Entity):
            raise DeadEnd
        return Join(self._pick(self.kb.steps_from(form)), form)

    def _merge(self, form: Expression) -> Expression:
        member = self.rng.choice(self._members(form))
        step = self._pick(self.kb.steps_from(member) if isinstance(member, Entity) else [])
        if not isinstance(other := self.rng.choice(self._members(Join(step, member))), Entity):
            raise DeadEnd
        return And(form, Join(step.flipped(), other))

    def _order(self, form: Expression) -> Expression:
        return Order(self.rng.random() < 0.5, form, (self._measure(form, ("number", "date"))[0],))

    def _compare(self, form: Expression) -> Expression:
        step, value = self._measure(form, ("number",))
        return And(form, Compare(self.rng.choice(list(BOUNDS)), step.relation, value))

    def _during(self, form: Expression) -> Expression:
        step, value = self._measure(form, ("date",))
        period = period_of(step.relation)
        time = NOW if period and self.rng.random() < 0.3 else value.text[:4]
        return During(form, period[0] if period else step.relation, time)

    def form(self) -> Expression:
        """One hop or a class, up to two more operations, and sometimes a count."""
        narrowing = (
            self._merge,
            self._order,
            self._order,
            self._compare,
            self._during,
            self._during,
        )
        classes = self.kb.manifest.classes
        if classes and self.rng.random() < 0.1:
            form = self.rng.choice((self._order, self._compare))(Class(self.rng.choice(classes)))
        else:
            form = self._first_hop()
        for _ in range(self.rng.choice((0, 1, 1, 1, 2, 2))):
            size = len(self._members(form))
            ways = [self._hop] * 3 + (list(narrowing) if size > 1 else [])
            if (longer := self.rng.choice(ways)) == self._hop:
                form = longer(form)
            elif len(self._members(form := longer(form))) == size:
                raise DeadEnd
        return Count(form) if len(self._members(form)) > 1 and self.rng.random() < 0.15 else form

    def phrase(self, form: Expression) -> str:
        choose = self.rng.choice
        match form:
            case Entity() | Value():
                return self.kb.label(form)
            case Class(name):
                return f"the {in_words(name)}"
            case Join(step, source):
                plain = isinstance(source, Entity) or " 's " in (inner := self.phrase(source))
                inner = self.kb.label(source) if isinstance(source, Entity) else inner
                wordings = BACKWARD if step.backward else FORWARD[: 3 if plain else 2]
                return choose(wordings).format(r=in_words(step.relation), x=inner)
            case And(left, Compare(operator, relation, value)):
                bound = f"{choose(BOUNDS[operator])} {value.text}"
                return f"{self.phrase(left)} with {in_words(relation)} {bound}"
            case And(left, right):
                return f"both {self.phrase(left)} and {self.phrase(right)}"
            case Order(greatest, source, path):
                extreme = f"{choose(EXTREMES[greatest])} {in_words(path[0].relation)}"
                return f"{self.phrase(source)} with the {extreme}"
            case During(source, _, time):
                return f"{self.phrase(source)} {'now' if time == NOW else f'in {time}'}"
        raise DeadEnd

    def question(self) -> Question:
        form = self.form()
        opening = self.rng.choice(COUNTING if isinstance(form, Count) else OPENINGS)
        text = opening.format(self.phrase(form.source if isinstance(form, Count) else form))
        entities = tuple((p.name, self.kb.label(p)) for p in parts(form) if isinstance(p, Entity))
        return Question(text, (frozenset(self.kb.execute(form).answers),), form, entities)


def make_drills(
    kb: KnowledgeBase, count: int, seed: int = 0, allowed: Callable[[Expression], bool] = bool
) -> list[Question]:
    sampler = Sampler(kb, random.Random(seed))

    def attempts() -> Iterator[Question]:
        for _ in range(ATTEMPTS * count):
            with suppress(DeadEnd, QueryFailed):
                if (question := sampler.question()).form and allowed(question.form):
                    yield question

    drills = [question for _, question in zip(range(count), attempts(), strict=False)]
    if not drills:
        raise UserError("the graph has no path from which to make a question")
    return drills
