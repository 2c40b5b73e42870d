"""Logical forms from the structured parses of WebQSP and GraphQuestions."""

from functools import reduce

from icml26.records import Record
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
    Malformed,
    Order,
    Step,
    Value,
    comparable,
    read_value,
)

OPERATORS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
WEBQSP_OPERATORS = {"LessOrEqual": "le", "GreaterOrEqual": "ge"}


def entities_of(parse: Record) -> tuple[tuple[str, str], ...]:
    topic = (
        parse.text("TopicEntityMid"),
        parse.text("PotentialTopicEntityMention", "TopicEntityName", default=""),
    )
    others = (each for each in parse.records("Constraints") if each.get("ArgumentType") == "Entity")
    return topic, *((each.text("Argument"), each.text("EntityName", default="")) for each in others)


def from_webqsp(parse: Record) -> Expression:
    """The chain from the topic entity, with each constraint at its node."""
    constraints, time = (
        parse.records("Constraints"),
        Record.of(parse.place, parse.get("Time") or {}),
    )
    timed, order = (
        time.items("AssociatedConstraints"),
        Record.of(parse.place, parse.get("Order") or {}),
    )
    form: Expression = Entity(parse.text("TopicEntityMid"))
    for node, relation in enumerate(parse.items("InferentialChain")):
        form = Join(Step(str(relation)), form)
        here = {
            n: each for n, each in enumerate(constraints) if each.get("SourceNodeIndex") == node
        }
        for constraint in (each for n, each in here.items() if n not in timed):
            form = And(form, _constraint(constraint))
        if dated := [each for n, each in here.items() if n in timed]:
            when = NOW if time.get("IsRelativeToNow") else time.text("Start")[:4]
            form = During(form, dated[0].text("NodePredicate"), when)
        if order.get("SourceNodeIndex") == node:
            if (order.get("Start") or 0, order.get("Count") or 1) != (0, 1):
                raise Malformed("only the first in an order can be asked for")
            path = (Step(order.text("NodePredicate")),)
            form = Order(order.get("SortOrder") == "Descending", form, path)
    return form


def _constraint(constraint: Record) -> Expression:
    relation, argument = constraint.text("NodePredicate"), constraint.text("Argument", default="")
    if (operator := constraint.text("Operator")) in WEBQSP_OPERATORS:
        return Compare(
            WEBQSP_OPERATORS[operator], relation, comparable(read_value(argument), argument)
        )
    if operator != "Equal":
        raise Malformed(f"no action says {operator}")
    is_entity = constraint.get("ArgumentType") == "Entity"
    value = read_value(argument) or Value(argument, "text")
    return Join(Step(relation, True), Entity(argument) if is_entity else value)


def from_graph_query(graph: Record) -> Expression:
    """Reads the tree outwards from the node that is asked for."""
    nodes = {node.text("nid"): node for node in graph.records("nodes")}
    edges = [(e.text("start"), e.text("relation"), e.text("end")) for e in graph.records("edges")]
    asked = [name for name, node in nodes.items() if node.get("question_node")]
    if (
        len(asked) != 1
        or len(edges) != len(nodes) - 1
        or any({s, e} - nodes.keys() for s, _, e in edges)
    ):
        raise Malformed("the graph query is not a tree with one question node")
    orders: list[tuple[bool, tuple[Step, ...]]] = []

    def conditions(name: str, trail: tuple[str, ...], path: tuple[Step, ...]) -> list[Expression]:
        found: list[Expression] = []
        for start, relation, end in edges:
            other, step = (end, Step(relation)) if start == name else (start, Step(relation, True))
            if name not in (start, end) or other in (*trail, name):
                continue
            node, function = nodes[other], nodes[other].text("function", default="none")
            value = read_value(node.text("id"))
            if function in ("argmax", "argmin"):
                orders.append((function == "argmax", (*path, step)))
            elif function in OPERATORS:
                found.append(
                    Compare(OPERATORS[function], relation, comparable(value, node.text("id")))
                )
            elif node.get("node_type") != "class":
                found.append(Join(step.flipped(), value or Entity(node.text("id"))))
            elif beyond := conditions(other, (*trail, name), (*path, step)):
                found.append(Join(step.flipped(), reduce(And, beyond)))
        return found

    root, found = nodes[asked[0]], conditions(asked[0], (), ())
    is_value = root.text("id").startswith("type.")  # such as type.int, of which nothing is a member
    members = found if is_value and found else [Class(root.text("id")), *found]
    form: Expression = reduce(And, members)
    for greatest, path in orders:
        form = Order(greatest, form, path)
    if (function := root.text("function", default="none")) in ("max", "min"):
        raise Malformed(f"no action gives the {function} of the answers themselves")
    return Count(form) if function == "count" else form
