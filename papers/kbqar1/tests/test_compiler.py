"""The SPARQL compiler, against a plain evaluator over sets."""

import datetime
import operator

import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqar1.actions import to_actions
from kbqar1.environment import Environment
from kbqar1.graph.backends import Embedded
from kbqar1.graph.knowledge import KnowledgeBase, Manifest
from kbqar1.graph.names import OWN, RDF_TYPE, Names
from kbqar1.graph.sparql import to_sparql
from kbqar1.sexpr import (
    And,
    Class,
    Compare,
    Count,
    During,
    Entity,
    Join,
    Malformed,
    Order,
    Step,
    Value,
    parse,
    parts,
    show,
)

XSD = "http://www.w3.org/2001/XMLSchema#"
TESTS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
pick = st.sampled_from
entities, links, sizes = pick("abcde"), pick(["p", "q"]), st.integers(-2, 11)
days = pick(["1999-01-01", "2000-06-15", "2000-12-31", "2003-03-03"])
graphs = st.lists(
    st.tuples(entities, links, entities)
    | st.tuples(entities, links, entities)
    | st.tuples(entities, st.just("size"), sizes)
    | st.tuples(entities, pick(["from", "to", "day"]), days)
    | st.tuples(entities, st.just("type"), pick("XY")),
    min_size=25,
    max_size=50,
)
steps, numbers = st.builds(Step, links, st.booleans()), sizes.map(lambda n: Value(str(n), "number"))
times = pick(["1999", "2000", "2000-07", "2003-03-03"])
sets = st.recursive(
    st.builds(Class, pick("XY"))
    | st.builds(Join, steps, entities.map(Entity))
    | st.builds(Join, st.just(Step("size", True)), numbers)
    | st.builds(Compare, pick(list(TESTS)), st.just("size"), numbers)
    | st.builds(Compare, pick(list(TESTS)), st.just("day"), times.map(lambda t: Value(t, "date"))),
    lambda inner: (
        st.builds(Join, steps, inner)
        | st.builds(And, inner, inner)
        | st.builds(During, inner, pick(["from", "to", "day"]), times | st.just("NOW"))
        | st.builds(
            Order,
            st.booleans(),
            inner,
            st.builds(
                lambda *s: tuple(filter(None, s)),
                st.none() | steps,
                pick([Step("size"), Step("day")]),
            ),
        )
    ),
    max_leaves=4,
).filter(lambda form: len(parts(form)) < 9 and str(form).count("Order") <= 4)
forms = sets | sets.map(Count) | st.builds(Join, st.just(Step("size")), sets)


def evaluate(form, graph):
    def follow(step, sources):
        edges = ((o, s) if step.backward else (s, o) for s, r, o in graph if r == step.relation)
        return {end for start, end in edges if start in sources}

    def values(relation, member):
        return follow(Step(relation), {member})

    match form:
        case Entity(name):
            return {name}
        case Value(text):
            return {int(text)}
        case Class(name):
            return follow(Step("type", True), {name})
        case Join(step, source):
            return follow(step, evaluate(source, graph))
        case And(left, right):
            return evaluate(left, graph) & evaluate(right, graph)
        case Count(source):
            return {len(evaluate(source, graph))}
        case Compare(name, relation, Value(text, kind)):
            held = [(s, o) for s, r, o in graph if r == relation]
            if kind == "number":
                return {s for s, o in held if TESTS[name](o, int(text))}
            return {s for s, o in held if TESTS[name](o[: len(text)], text)}
        case During(source, relation, time):
            time, members = (
                str(datetime.date.today()) if time == "NOW" else time,
                evaluate(source, graph),
            )
            if relation == "day":
                return {m for m in members if any(day.startswith(time) for day in values("day", m))}
            started = {
                m for m in members if min(values("from", m), default="")[: len(time)] <= time
            }
            return {m for m in started if max(values("to", m), default="9")[: len(time)] >= time}
        case Order(greatest, source, path):
            reached = {member: {member} for member in evaluate(source, graph)}
            for step in path:
                reached = {member: follow(step, ends) for member, ends in reached.items()}
            best = (max if greatest else min)(set().union(*reached.values()), default=None)
            return {member for member, ends in reached.items() if best in ends}


def in_memory(quads):
    backend = Embedded.__new__(Embedded)
    backend.store = ox.Store()
    backend.store.extend(quads)
    relations = ("p", "q", "size", "from", "to", "day")
    return KnowledgeBase(Manifest(names=Names(), relations=relations, classes=()), backend, None)


def stored(graph):
    def term(value):
        if isinstance(value, int):
            return ox.Literal(value)
        dated = ox.Literal(value, datatype=ox.NamedNode(XSD + "date"))
        return dated if value[0].isdigit() else ox.NamedNode(OWN + value)

    return in_memory(
        ox.Quad(term(s), ox.NamedNode(RDF_TYPE) if r == "type" else term(r), term(o))
        for s, r, o in graph
    )


@settings(max_examples=400)
@given(graphs, forms)
def test_sparql_gives_the_set_that_the_form_denotes(graph, form):
    """Both as it is shown to the user, and as it is run, with its inner sets listed."""
    kb, expected = stored(graph), set(map(str, evaluate(form, graph)))
    assert {term.text.removeprefix(OWN) for (term,) in kb.select(kb.sparql(form)).rows} == expected
    assert set(kb.execute(form).answers) == expected


@settings(max_examples=150)
@given(graphs, forms)
def test_a_forms_actions_build_it_again(graph, form):
    """Where a part is empty the environment may turn a relation round, so those are left out."""
    inner = [part for part in parts(form) if not isinstance(part, Entity | Value)]
    if all(evaluate(part, graph) for part in inner):
        environment, (actions, answer) = Environment(stored(graph), [], None), to_actions(form, [])
        for action in actions:
            assert "error" not in environment.act(str(action))
        assert evaluate(environment.resolve(answer) if actions else form, graph) == evaluate(
            form, graph
        )


@given(graphs, forms)
def test_a_shown_form_is_read_back(graph, form):
    assert evaluate(parse(show(form)), graph) == evaluate(form, graph)


AWKWARD = st.lists(
    pick([*'"\\<>{}|^ \n\t#.?%é\x00', "\\u0022", "\\u003e", "a", "} UNION {"]), max_size=6
)


@settings(max_examples=150)
@given(AWKWARD.map("".join))
def test_a_literal_stays_a_literal_in_two_parsers(text):
    nodes = [ox.NamedNode(OWN + name) for name in "abp"]
    kb = in_memory(
        [
            ox.Quad(nodes[0], nodes[2], ox.Literal(text)),
            ox.Quad(nodes[1], nodes[2], ox.Literal(text + "x")),
        ]
    )
    form = Join(Step("p", True), Value(text, "text"))
    assert kb.execute(form).answers == ["a"]
    assert parse(show(form)) == form
    assert not list(rdflib.Graph().query(kb.sparql(form)))


@given(AWKWARD.map("".join))
def test_a_name_stays_between_its_brackets(name):
    query = to_sparql(Join(Step(name), Entity(f"<urn:{name}>")), Names())
    assert [query.count(mark) for mark in '<>{}"\\'] == [2, 2, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "(JOIN r",
        "a b",
        "(JOIN r a))",
        "(OR a b)",
        "(gt r x)",
        "(TC a r soon)",
        "(AND (COUNT a) b)",
        "(" * 99,
    ],
)
def test_what_is_no_form_is_refused(text):
    with pytest.raises(Malformed):
        parse(text)
