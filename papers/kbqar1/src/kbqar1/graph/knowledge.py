"""A knowledge base: what the environment asks of a graph, wherever that is kept."""

import json
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import PositiveFloat, ValidationError

from icml26.errors import UserError
from icml26.settings import Settings
from kbqar1 import defaults
from kbqar1.graph.backends import Backend, Embedded, Endpoint, QueryFailed, Term
from kbqar1.graph.mentions import Directory, LocalDirectory, RemoteDirectory
from kbqar1.graph.names import ALIASES, Names, name_as_label
from kbqar1.graph.sparql import Compiler, to_sparql
from kbqar1.sexpr import DATE, Count, Entity, Expression, Malformed, Step, Value

FORMAT = 1
CONFIG_FILE, STORE_FOLDER, NAMES_FILE = "graph.json", "store", "names.sqlite"
EDGES_SEEN = 20_000
"""A set's relations are gathered from this many of its edges in each direction."""
MOST_LISTED = 2000
NUMERIC = ("integer", "int", "long", "decimal", "float", "double", "Integer")


class Manifest(Settings):
    format: int = FORMAT
    names: Names
    relations: tuple[str, ...]
    """All of an embedded graph's; as many as an endpoint would list."""
    classes: tuple[str, ...]
    triples: int | None = None
    endpoint: str | None = None
    timeout: PositiveFloat = defaults.TIMEOUT_SECONDS


class Result(NamedTuple):
    members: tuple[Entity | Value, ...]
    partial: bool = False

    @property
    def answers(self) -> list[str]:
        return [each.name if isinstance(each, Entity) else each.text for each in self.members]


def plain_number(text: str) -> str:
    """`5.0`, `05` and `5e0` are all `5`."""
    try:
        return f"{Decimal(text).normalize():f}"
    except InvalidOperation:
        return text


class KnowledgeBase:
    def __init__(self, manifest: Manifest, backend: Backend, directory: Directory) -> None:
        self.manifest, self.names, self.directory = manifest, manifest.names, directory
        self.select = lru_cache(20_000)(backend.select)

    @classmethod
    def open(cls, folder: str | Path) -> "KnowledgeBase":
        folder, manifest = Path(folder), read_manifest(Path(folder))
        if manifest.endpoint:
            endpoint = Endpoint(manifest.endpoint, manifest.timeout)
            return cls(manifest, endpoint, RemoteDirectory(endpoint, manifest.names))
        return cls(manifest, Embedded(folder / STORE_FOLDER), LocalDirectory(folder / NAMES_FILE))

    def sparql(self, expression: Expression) -> str:
        return to_sparql(expression, self.names)

    def _query(self, expression: Expression) -> str:
        return to_sparql(expression, self.names, self._listing)

    def _listing(self, expression: Expression) -> list[str] | None:
        """Oxigraph scans whole relations beside a subquery, so a small inner set is run first."""
        if self.manifest.endpoint:
            return None
        rows = self.select(f"{self._query(expression)} LIMIT {MOST_LISTED + 1}").rows
        usable = len(rows) <= MOST_LISTED and all(term.datatype is None for (term,) in rows)
        return [term.text for (term,) in rows] if usable else None

    def execute(self, expression: Expression, limit: int = defaults.MAX_RESULTS) -> Result:
        """Its members by name. Past `limit`, or an endpoint's own, the result is partial."""
        rows, partial = self.select(f"{self._query(expression)} LIMIT {limit + 1}")
        if partial and isinstance(expression, Count):
            raise QueryFailed("the endpoint stopped before it had counted them all")
        members = dict.fromkeys(
            self.member(t) for (t,) in sorted(rows[:limit], key=lambda r: r[0].text)
        )
        return Result(tuple(members), partial or len(rows) > limit)

    def member(self, term: Term) -> Entity | Value:
        if term.datatype is None:
            return Entity(self.names.short(term.text))
        if term.datatype.endswith(NUMERIC):
            return Value(plain_number(term.text), "number")
        date = DATE.match(term.text) if "date" in term.datatype or "Year" in term.datatype else None
        return Value(date[0], "date") if date else Value(term.text, "text")

    def exists(self, expression: Expression) -> bool:
        return bool(self.select(f"{self._query(expression)} LIMIT 1").rows)

    def has_node(self, name: str) -> bool:
        with suppress(QueryFailed, Malformed):
            node = f"<{self.names.iri(name)}>"
            edges = f"{{ {node} ?p ?y }} UNION {{ ?y ?p {node} }}"
            return bool(self.select(f"SELECT ?p WHERE {{ {edges} }} LIMIT 1").rows)
        return False

    def has_relation(self, relation: str) -> bool:
        if relation in self._relations or not self.manifest.endpoint:
            return relation in self._relations
        return self.some_value(relation) is not None

    def some_value(self, relation: str) -> Entity | Value | None:
        query = f"SELECT ?o WHERE {{ ?s <{self.names.iri(relation)}> ?o }} LIMIT 1"
        return next((self.member(term) for (term,) in self.select(query).rows), None)

    @cached_property
    def _relations(self) -> frozenset[str]:
        return frozenset(self.manifest.relations)

    def steps_from(self, source: Expression) -> list[Step]:
        """The relations at a set's members, outgoing and then incoming. Labels are left out."""
        if isinstance(source, Value):
            return [Step(relation, True) for relation in self.manifest.relations]
        compiler, steps = Compiler(self.names, self._listing), []
        node = compiler.iri(source.name) if isinstance(source, Entity) else "?x"
        members = "" if isinstance(source, Entity) else compiler.distinct(source, "?x")
        hidden = {*self.names.label_relations, self.names.type_relation}
        for backward, edge in ((False, f"{node} ?p ?y"), (True, f"?y ?p {node}")):
            seen = f"SELECT ?p WHERE {{ {members} {edge} }} LIMIT {EDGES_SEEN}"
            rows = self.select(f"SELECT DISTINCT ?p WHERE {{ {{ {seen} }} }}").rows
            found = sorted({term.text for (term,) in rows} - hidden)
            steps += [Step(self.names.short(iri), backward) for iri in found]
        return steps

    def label(self, member: Entity | Value) -> str:
        """In English if there is a choice, and from the name if there is no label."""
        if isinstance(member, Value):
            return member.text
        for relation in (each for each in self.names.label_relations if each not in ALIASES):
            query = (
                f"SELECT ?n WHERE {{ <{self.names.iri(member.name)}> <{relation}> ?n }} LIMIT 500"
            )
            with suppress(QueryFailed):  # a label is not worth losing an answer for
                if rows := self.select(query).rows:
                    return min((t.language[:2] not in ("en", ""), t.text) for (t,) in rows)[1]
        return name_as_label(member.name)


def read_manifest(folder: Path) -> Manifest:
    path = folder / CONFIG_FILE
    if not path.is_file():
        cause = "not a knowledge base" if folder.exists() else "no such knowledge base"
        raise UserError(f"{folder}: {cause}; `kbqar1 load` makes one")
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != FORMAT:
            raise UserError(f"{path}: format {saved['format']} is unknown; upgrade kbqar1")
        return Manifest.model_validate(saved)
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise UserError(f"{path}: damaged; load the graph again") from error
