"""Finds entities by name: in an index beside an embedded graph, or at an endpoint."""

import itertools
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from rapidfuzz import fuzz, process

from icml26.errors import UserError
from kbqar1.graph.backends import Backend
from kbqar1.graph.names import Names
from kbqar1.graph.sparql import string

WORD = re.compile(r"[^\W_]+")
NAMESAKES = 10
LIKENESS = 85
COMPARED = 20_000  # names with the same first letters


def normal(text: str) -> str:
    """Its words, without case or accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(WORD.findall(text.casefold()))


class Directory(Protocol):
    def find(self, phrases: Sequence[str]) -> dict[str, list[str]]:
        """The IRIs that go by each phrase, under its normal form."""

    def nearest(self, phrase: str) -> list[str]:
        """The IRIs whose name is a small misspelling away."""


def write_directory(path: Path, entries: Iterable[tuple[str, str, int]]) -> None:
    """Each entry is a name, an IRI, and a weight by which namesakes are ranked."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE names (name TEXT, iri TEXT, weight INTEGER)")
        rows = ((normal(name), iri, weight) for name, iri, weight in entries)
        database.executemany("INSERT INTO names VALUES (?, ?, ?)", rows)
        database.execute("CREATE INDEX by_name ON names (name, weight DESC, iri)")


class LocalDirectory:
    def __init__(self, path: Path) -> None:
        try:
            self._database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
            self.find(["a"])
        except sqlite3.Error as error:
            raise UserError(f"{path}: missing or damaged; load the graph again") from error

    def find(self, phrases: Sequence[str]) -> dict[str, list[str]]:
        query = "SELECT DISTINCT iri FROM names WHERE name = ? ORDER BY weight DESC, iri LIMIT ?"
        return {
            name: iris
            for name in set(map(normal, phrases))
            if (iris := [iri for (iri,) in self._database.execute(query, (name, NAMESAKES))])
        }

    def nearest(self, phrase: str) -> list[str]:
        name, query = normal(phrase), "SELECT name FROM names WHERE name >= ? AND name < ? LIMIT ?"
        alike = self._database.execute(query, (name[:2], name[:2] + "\U0010ffff", COMPARED))
        best = process.extractOne(
            name, [n for (n,) in alike], scorer=fuzz.ratio, score_cutoff=LIKENESS
        )
        return self.find([best[0]]).get(best[0], []) if best else []


class RemoteDirectory:
    """An endpoint can only be asked for exact labels, so each phrase is tried in a few cases."""

    def __init__(self, backend: Backend, names: Names) -> None:
        self._backend, self._names = backend, names

    def find(self, phrases: Sequence[str]) -> dict[str, list[str]]:
        plain = [phrase for phrase in phrases if "\\" not in phrase]
        cases = {case(p) for p in plain for case in (str, str.lower, str.title, _headline)}
        labels = [string(text) + tag for text in sorted(cases) for tag in ("", "@en")]
        found = defaultdict(list)
        for relation, first in itertools.product(
            self._names.label_relations, range(0, len(labels), 200)
        ):
            values = " ".join(labels[first : first + 200])
            query = (
                f"SELECT ?x ?n WHERE {{ VALUES ?n {{ {values} }} ?x <{relation}> ?n }} LIMIT 2000"
            )
            for entity, label in sorted(self._backend.select(query).rows):
                found[normal(label.text)].append(entity.text)
        return {name: list(dict.fromkeys(iris))[:NAMESAKES] for name, iris in found.items()}

    def nearest(self, phrase: str) -> list[str]:
        return []


def _headline(phrase: str) -> str:
    words = [
        word if word in ("of", "the", "and", "in") else word.title() for word in phrase.split()
    ]
    return " ".join(words)
