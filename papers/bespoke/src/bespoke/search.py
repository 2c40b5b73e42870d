"""The assistant's search: a local index or SearXNG, with irrelevant results mixed in on request."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import numpy as np
import requests

from bespoke.retrieval import KeywordIndex, passages
from icml26.errors import UserError
from icml26.llm.cache import ReplyCache
from icml26.records import Record, read_records
from icml26.tables import read_text

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Result:
    url: str
    title: str
    text: str


class Search(Protocol):
    def find(self, query: str, count: int) -> list[Result]: ...


def read_corpus(path: Path) -> Iterator[Result]:
    """JSON Lines with a text and perhaps a title and a url; or a folder of .txt and .md files."""
    if not path.is_dir():
        for number, record in enumerate(read_records(path), 1):
            url, title = (
                record.text("url", "id", default=str(number)),
                record.text("title", default=""),
            )
            yield Result(url, title, record.text("text", "content", "contents"))
        return
    for file in sorted(path.rglob("[!.]*")):
        if file.suffix.lower() in (".txt", ".md") and file.is_file() and file.stat().st_size:
            yield Result(file.relative_to(path).as_posix(), file.stem, read_text(file))


class LocalSearch:
    def __init__(self, documents: Sequence[Result]) -> None:
        self._passages = [
            Result(each.url, each.title, text) for each in documents for text in passages(each.text)
        ]
        self._index = KeywordIndex([f"{each.title} {each.text}" for each in self._passages])

    def find(self, query: str, count: int) -> list[Result]:
        scores = self._index.scores(query)
        best = np.argsort(-scores, kind="stable")[:count]
        return [self._passages[at] for at in best if scores[at] > 0]


class Searxng:
    """Results are kept, so that every variant and every resumed run sees the same ones."""

    def __init__(self, address: str, cache: ReplyCache) -> None:
        if not address.startswith(("http://", "https://")):
            raise UserError("--searxng must begin with http:// or https://")
        self._url, self._cache = f"{address.rstrip('/').removesuffix('/search')}/search", cache
        self._name = f"SearXNG at {urlsplit(address).netloc.rpartition('@')[2]}"

    def find(self, query: str, count: int) -> list[Result]:
        if (found := self._cache.get(key := f"{self._name}: {query}")) is None:
            self._cache.put(key, found := self._fetch(query))
        return [Result(*each) for each in found[:count]]

    def _fetch(self, query: str) -> list[list[str]]:
        try:
            reply = requests.get(self._url, {"q": query, "format": "json"}, timeout=TIMEOUT_SECONDS)
        except requests.RequestException as error:
            raise UserError(f"{self._name}: no answer") from error
        if not reply.ok:
            causes = {403: "add json to search.formats in its settings", 429: "its limiter is on"}
            cause = causes.get(reply.status_code, reply.reason)
            raise UserError(f"{self._name}: HTTP {reply.status_code}; {cause}")
        try:
            page = Record.of(self._name, reply.json())
        except ValueError as error:
            raise UserError(f"{self._name}: the reply is not JSON") from error
        if not page.items("results") and page.items("unresponsive_engines"):
            raise page.error("no results, as its engines failed; try again later")
        fields = ("url", "title", "content")
        return [
            [each.text(name, default="") for name in fields] for each in page.records("results")
        ]


def with_noise(found: Sequence[Sequence[Result]], share: float, seed: int) -> list[list[Result]]:
    """Each query's results, with this share of them replaced by results of the other queries."""
    rng, noisy = random.Random(seed), []
    pool = list(dict.fromkeys(result for results in found for result in results))
    for results in found:
        own, mixed, count = (
            {each.url for each in results},
            list(results),
            round(share * len(results)),
        )
        others = [each for each in pool if each.url not in own] if count else []
        if len(others) < count:
            raise UserError("noise is drawn from other queries' results, and there are too few")
        for at, other in zip(
            rng.sample(range(len(mixed)), count), rng.sample(others, count), strict=True
        ):
            mixed[at] = other
        noisy.append(mixed)
    return noisy
