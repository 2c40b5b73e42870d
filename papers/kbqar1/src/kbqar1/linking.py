"""Entity linking: finds the entities and the values that a question mentions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from icml26 import log
from kbqar1.graph.backends import QueryFailed
from kbqar1.graph.knowledge import KnowledgeBase, plain_number
from kbqar1.graph.mentions import normal
from kbqar1.graph.names import in_words
from kbqar1.sexpr import Entity, Value

MOST_ENTITIES = 10
LONGEST_NAME = 14  # words
SHORTEST_MISSPELT = 5  # letters
WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
FIGURE = re.compile(
    r"(?<![\w.-])(?:(?P<date>[0-9]{4}-[01][0-9](?:-[0-3][0-9])?)|"
    r"(?P<number>-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?)"
    r"(?: (?P<scale>thousand|million|billion))?)(?!\w)"
)
SCALES = {None: 1, "thousand": 10**3, "million": 10**6, "billion": 10**9}
COMMON = frozenset(
    """a about all an and any are as at be by can did do does for from give has have how in is it
    its least less list many me more most much name now of on one or over s show tell than that the
    their there these this those to today under was were what when where which who whom whose with
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Link:
    handle: str
    """`e1`, `e2`… for entities and `v1`, `v2`… for values: what actions call it."""
    target: Entity | Value
    span: tuple[int, int] | None = None
    """Where the question mentions it."""


Mention = tuple[tuple[int, int] | None, Sequence[Entity | Value]]


def link(question: str, kb: KnowledgeBase) -> list[Link]:
    """The longest names that do not overlap, with namesakes in order of how connected they are.

    A phrase that is only common words and words of the schema is no name. If no name is found,
    misspellings are tried.
    """
    ordinary, words = COMMON | _schema_words(kb), list(WORD.finditer(question))
    spans = [
        (first.start(), last.end())
        for place, first in enumerate(words)
        for last in words[place : place + LONGEST_NAME]
    ]
    spans.sort(key=lambda span: span[0] - span[1])
    said = {span: normal(question[slice(*span)]) for span in spans}
    spans = [span for span in spans if not set(said[span].split()) <= ordinary]
    try:
        known = kb.directory.find([question[slice(*span)] for span in spans])
    except QueryFailed as failure:
        log.warn(f"no entity could be linked: {failure}")
        known = {}
    found: dict[tuple[int, int], Sequence[Entity | Value]] = {}

    def is_free(span: tuple[int, int]) -> bool:
        return all(span[1] <= start or end <= span[0] for start, end in found)

    for span in spans:
        if said[span] in known and is_free(span):
            found[span] = [Entity(kb.names.short(iri)) for iri in known[said[span]]]
    for span in [] if found else spans:
        ends = {said[span].split()[0], said[span].split()[-1]}
        doubtful = len(said[span]) >= SHORTEST_MISSPELT and not ends & ordinary and is_free(span)
        if doubtful and (iris := kb.directory.nearest(said[span])):
            found[span] = [Entity(kb.names.short(iri)) for iri in iris]
    found |= {span: [value] for span, value in _figures(question) if is_free(span)}
    return with_handles(sorted(found.items(), key=lambda mention: mention[0]))


def link_given(question: str, entities: Sequence[tuple[str, str]]) -> list[Link]:
    """The oracle of the paper's experiments: each entity is given as its name and its label."""
    mentions: list[Mention] = []
    for name, label in entities:
        found = re.search(re.escape(label), question, re.I) if label else None
        mentions.append((found.span() if found else None, [Entity(name)]))
    taken = [span for span, _ in mentions if span]
    for span, value in _figures(question):
        if all(span[1] <= start or end <= span[0] for start, end in taken):
            mentions.append((span, [value]))
    return with_handles(sorted(mentions, key=lambda mention: mention[0] or (len(question), 0)))


def with_handles(mentions: Sequence[Mention]) -> list[Link]:
    """Every mention's first choice is numbered before any mention's second."""
    links, counts = [], {"e": 0, "v": 0}
    for rank in range(MOST_ENTITIES):
        for span, targets in mentions:
            for target in targets[rank : rank + 1]:
                letter = "e" if isinstance(target, Entity) else "v"
                counts[letter] += 1
                if counts[letter] <= MOST_ENTITIES:
                    links.append(Link(f"{letter}{counts[letter]}", target, span))
    return links


def _figures(question: str) -> Iterator[tuple[tuple[int, int], Value]]:
    for found in FIGURE.finditer(question):
        if found["date"]:
            yield found.span(), Value(found["date"], "date")
        else:
            number = Decimal(found["number"].replace(",", "")) * SCALES[found["scale"]]
            yield found.span(), Value(plain_number(str(number)), "number")


@lru_cache(8)
def _schema_words(kb: KnowledgeBase) -> frozenset[str]:
    """Empty for a schema so large that nearly any word is in it."""
    names = (*kb.manifest.relations, *kb.manifest.classes)
    return frozenset(" ".join(map(in_words, names if len(names) < 200 else ())).split())
