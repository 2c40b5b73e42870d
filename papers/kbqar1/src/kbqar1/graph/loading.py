"""Makes a knowledge base's folder from files, or for an endpoint."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, Store

from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_folder
from kbqar1 import defaults
from kbqar1.graph.backends import Endpoint, QueryFailed, Term
from kbqar1.graph.knowledge import CONFIG_FILE, NAMES_FILE, STORE_FOLDER, Manifest
from kbqar1.graph.mentions import write_directory
from kbqar1.graph.names import (
    ALIASES,
    FREEBASE,
    RDF_TYPE,
    USUAL_LABELS,
    Names,
    choose_prefixes,
    name_as_label,
)
from kbqar1.graph.triples import read_triples

FREEBASE_TYPE = f"{FREEBASE}type.object.type"
SAMPLE = 5000
MOST_CLASSES = 20_000
BLOCK = 50_000
SERVERS_OWN = re.compile(r"openlinksw\.com|localuriqaserver|w3\.org/ns/(sparql-service|ldp)")
"""Virtuoso keeps its settings among the data."""


def _check_replaceable(out: Path) -> None:
    ours = {CONFIG_FILE, STORE_FOLDER, NAMES_FILE, ".DS_Store"}
    held = {path.name for path in out.iterdir()} if out.is_dir() else set()
    if out.is_file() or (held and not (CONFIG_FILE in held and held <= ours)):
        raise UserError(f"{out}: exists and holds more than a knowledge base; choose a new name")


def _describe(
    relations: Iterable[str],
    iris: Iterable[str],
    classes: Iterable[str],
    labels: Sequence[str],
    bare: str | None,
) -> dict[str, Any]:
    """The manifest's names and schema. `iris` is a sample, from which prefixes are chosen."""
    present = set(relations)
    typing = FREEBASE_TYPE if FREEBASE_TYPE in present else RDF_TYPE
    naming = tuple(each for each in (*labels, *USUAL_LABELS) if each in present)
    own = sorted(present - {typing, *naming})
    prefixes = choose_prefixes([*own, *iris], bare)
    names = Names(prefixes=prefixes, type_relation=typing, label_relations=naming)
    short = tuple(sorted(map(names.short, classes)))[:MOST_CLASSES]
    return {"names": names, "relations": tuple(map(names.short, own)), "classes": short}


def load_files(
    paths: Sequence[Path], out: Path, labels: Sequence[str] = (), namespace: str | None = None
) -> Manifest:
    """`labels` are the IRIs of relations that name entities, beside the usual ones.

    Names in `namespace`, by default the commonest, are written without a prefix.
    """
    _check_replaceable(out)
    degrees, relations, classes = Counter[str](), set[str](), set[str]()

    def counted(path: Path) -> Iterator[Quad]:
        count, quad = 0, None
        with log.progress(path.name, None) as advance:
            for count, quad in enumerate(read_triples(path), 1):
                subject: Any = quad.subject
                relations.add(relation := quad.predicate.value)
                degrees[subject.value] += 1
                if isinstance(target := quad.object, NamedNode):
                    if relation in (RDF_TYPE, FREEBASE_TYPE):
                        classes.add(target.value)
                    else:
                        degrees[target.value] += 1
                if count % BLOCK == 0:
                    advance(BLOCK)
                yield quad
        if quad is None:
            raise UserError(f"{path}: holds no triples")

    with atomic_folder(out) as scratch:
        store = Store(str(scratch / STORE_FOLDER))
        for path in paths:
            store.bulk_extend(counted(path))
        store.optimize()
        if missing := [label for label in labels if label not in relations]:
            raise UserError(f"--label {missing[0]}: the graph has no such relation")
        sample = list(degrees)[:: max(1, len(degrees) // SAMPLE)]
        manifest = Manifest(
            **_describe(relations, sample, classes, labels, namespace), triples=len(store)
        )
        entities = {iri: count for iri, count in degrees.items() if iri not in classes}
        write_directory(scratch / NAMES_FILE, _entries(store, manifest.names, entities))
        (scratch / CONFIG_FILE).write_text(manifest.model_dump_json(indent=2), "utf-8")
        store.flush()
        del store  # closes its files before the folder moves
    return manifest


def _entries(store: Store, names: Names, degrees: dict[str, int]) -> Iterator[tuple[str, str, int]]:
    """An entity goes by its aliases and its labels, or by its own name if it has no label."""
    labelled: set[str] = set()
    for relation in names.label_relations:
        for quad in store.quads_for_pattern(None, NamedNode(relation), None):
            subject: Any = quad.subject
            if isinstance(quad.object, Literal) and subject.value in degrees:
                labelled.update(() if relation in ALIASES else [subject.value])
                yield quad.object.value, subject.value, degrees[subject.value]
    for iri, degree in degrees.items():
        if iri not in labelled and not iri.startswith("urn:blank:"):
            yield name_as_label(f"<{iri}>"), iri, degree


def load_endpoint(
    url: str,
    out: Path,
    labels: Sequence[str] = (),
    namespace: str | None = None,
    timeout: float = defaults.TIMEOUT_SECONDS,
) -> Manifest:
    """Nothing is copied but the schema."""
    _check_replaceable(out)
    endpoint = Endpoint(url, timeout)
    rows = endpoint.select(f"SELECT ?s ?p ?o WHERE {{ ?s ?p ?o }} LIMIT {SAMPLE}").rows
    if not rows:
        raise UserError(f"{url}: the endpoint holds no triples")

    def gather(pattern: str, sampled: Iterable[Term]) -> set[str]:
        found = {term.text for term in sampled}
        with suppress(QueryFailed):  # a large graph will not list them in time
            query = f"SELECT DISTINCT ?x WHERE {{ {pattern} }} LIMIT {MOST_CLASSES}"
            found |= {term.text for (term,) in endpoint.select(query).rows}
        return {iri for iri in found if not SERVERS_OWN.search(iri)}

    relations = gather("?s ?x ?o", (relation for _, relation, _ in rows))
    for iri in (*labels, *USUAL_LABELS, FREEBASE_TYPE):
        probe = f"SELECT ?s WHERE {{ ?s <{Names().iri(f'<{iri}>')}> ?o }} LIMIT 1"
        if endpoint.select(probe).rows:
            relations.add(iri)
        elif iri in labels:
            raise UserError(f"--label {iri}: the graph has no such relation")
    typing = FREEBASE_TYPE if FREEBASE_TYPE in relations else RDF_TYPE
    classes = gather(f"?s <{typing}> ?x", (kind for _, p, kind in rows if p.text == typing))
    iris = [subject.text for subject, _, _ in rows if not SERVERS_OWN.search(subject.text)]
    manifest = Manifest(
        **_describe(relations, iris, classes, labels, namespace), endpoint=url, timeout=timeout
    )
    with atomic_folder(out) as scratch:
        (scratch / CONFIG_FILE).write_text(manifest.model_dump_json(indent=2), "utf-8")
    return manifest
