"""`load`, `query` and `example`."""

from collections.abc import Sequence
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.examples import give_example
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.graph.loading import load_endpoint, load_files
from kbqar1.sexpr import Class, Entity, Expression, parse, parts, relations_in

LABELLED = 100


def load(
    graph: Sequence[str],
    out: Path,
    labels: Sequence[str],
    namespace: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    if not any(source.startswith(("http://", "https://")) for source in graph):
        manifest = load_files(list(map(Path, graph)), out, labels, namespace)
        sentence = f"holds {manifest.triples:,} triples with {len(manifest.relations):,} relations"
    elif graph[1:]:
        raise UserError("give either files or one endpoint")
    else:
        manifest = load_endpoint(graph[0], out, labels, namespace, timeout)
        sentence = "points at the endpoint"
        if not manifest.names.label_relations:
            log.warn(
                "the endpoint has none of the usual labels, so no entity can be linked; see --label"
            )
    result = {"kb": log.shown(out), **manifest.model_dump(exclude={"format"})}
    log.finish(as_json, result, f"{log.shown(out)} {sentence}")


def print_answers(answers: Sequence[str], labels: Sequence[str], partial: bool) -> None:
    for place, answer in enumerate(answers):
        label = labels[place] if place < len(labels) else answer
        line = (
            answer if label == answer.replace("_", " ") or label == answer else f"{answer}  {label}"
        )
        print("".join(filter(str.isprintable, line)))
    if partial:
        log.warn("the list was cut short, by the limit or by the endpoint")
    elif not answers:
        log.info("nothing matches")


def _warn_of_unknown_names(kb: KnowledgeBase, expression: Expression) -> None:
    for relation in relations_in(expression):
        if not kb.has_relation(relation):
            log.warn(f"the graph has no relation {relation}")
    for part in parts(expression):
        if isinstance(part, Entity) and not kb.has_node(part.name):
            log.warn(f"the graph has no entity {part.name}")
        elif isinstance(part, Class) and not kb.exists(part):
            log.warn(
                f"the graph has no class {part.name}; for an entity, write (ENTITY {part.name})"
            )


def query(folder: Path, text: str, limit: int, as_json: bool) -> None:
    kb, expression = KnowledgeBase.open(folder), parse(text)
    result = kb.execute(expression, limit)
    if result.answers in ([], ["0"]):
        _warn_of_unknown_names(kb, expression)
    labels = [kb.label(member) for member in result.members[:LABELLED]]
    if as_json:
        found = {"answers": result.answers, "labels": labels, "partial": result.partial}
        log.print_json({**found, "sparql": kb.sparql(expression)})
    else:
        log.info(kb.sparql(expression))
        print_answers(result.answers, labels, result.partial)


def example(folder: Path, as_json: bool) -> None:
    from kbqar1.world_questions import write_world

    give_example(folder, write_world, "a graph and generated questions", as_json)
