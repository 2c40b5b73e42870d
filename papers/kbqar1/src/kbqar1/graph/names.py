"""The short names that stand for IRIs in actions and S-expressions."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote, unquote

from pydantic import Field

from icml26.settings import Settings
from kbqar1.sexpr import Malformed, read_value

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
ALIAS = "http://www.w3.org/2004/02/skos/core#altLabel"
FREEBASE = "http://rdf.freebase.com/ns/"
OWN = "urn:kb:"
"""The namespace of a graph that was given as a table."""
ALIASES = (ALIAS, f"{FREEBASE}common.topic.alias")
USUAL_LABELS = (
    RDFS_LABEL,
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    f"{FREEBASE}type.object.name",
    *ALIASES,
)
PLAIN = re.compile(r"[\w.%~+&'!*@$=-]+")
"""A local name that needs no brackets: it holds none of the actions' own punctuation."""
NOT_IN_IRIS = re.compile(r'[\x00-\x20\x7f-\x9f<>"{}|^`\\\ud800-\udfff]|%(?![0-9A-Fa-f]{2})')
MOST_PREFIXES = 12


class Names(Settings):
    prefixes: dict[str, str] = Field(default_factory=lambda: {"": OWN})
    """Each prefix's namespace. Names in that of the empty prefix are written bare."""
    type_relation: str = RDF_TYPE
    label_relations: tuple[str, ...] = (RDFS_LABEL, ALIAS)
    """All are searched for mentions. The first that is no alias gives an entity's label."""

    def iri(self, name: str) -> str:
        """Whatever a name holds, the result can stand between angle brackets in SPARQL."""
        prefix, colon, local = name.partition(":")
        if name.startswith("<") and name.endswith(">"):
            if not re.match(r"<[A-Za-z][\w+.-]*:", name):
                raise Malformed(f"{name} is not a whole IRI")
            whole = name[1:-1]
        elif colon and prefix in self.prefixes:
            whole = self.prefixes[prefix] + local
        else:
            whole = self.prefixes[""] + name
        return NOT_IN_IRIS.sub(lambda found: quote(found[0], errors="replace"), whole)

    def short(self, iri: str) -> str:
        namespace, local = split_iri(iri)
        for prefix, known in self.prefixes.items():
            if known == namespace and PLAIN.fullmatch(local):
                return f"{prefix}:{local}" if prefix or read_value(local) else local
        return f"<{iri}>"


def split_iri(iri: str) -> tuple[str, str]:
    cut = max(iri.rfind("/"), iri.rfind("#"), iri.rfind(":") if iri.startswith("urn:") else 0) + 1
    return iri[:cut], iri[cut:]


def own_name(cell: str) -> str:
    """The name of a table's cell: underscores for spaces, and punctuation in percent codes."""
    local = re.sub(r"[^\w.'&+-]", lambda found: quote(found[0], safe=""), "_".join(cell.split()))
    return f":{local}" if read_value(local) else local


def name_as_label(name: str) -> str:
    local = split_iri(name[1:-1])[1] if name.startswith("<") else name.rpartition(":")[2]
    return unquote(local).replace("_", " ")


def in_words(relation: str) -> str:
    """`person.place_of_birth` or `dbo:birthPlace`, as a phrase."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", " ", name_as_label(relation)).lower().split())


def choose_prefixes(iris: Iterable[str], bare: str | None = None) -> dict[str, str]:
    """The commonest namespace goes bare, and the next few are named after their last word."""
    prefixes = {"": bare} if bare else {}
    counts = Counter(namespace for namespace, _ in map(split_iri, iris) if namespace != bare)
    for namespace, _ in counts.most_common(MOST_PREFIXES):
        word = re.findall(r"[a-z]+", f"ns {namespace.lower()}")[-1] if prefixes else ""
        prefixes[f"{word}{len(prefixes)}" if word in prefixes else word] = namespace
    return prefixes or {"": OWN}
