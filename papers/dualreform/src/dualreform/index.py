"""Passages with a retriever over them, kept in one safetensors file."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dualreform import defaults
from dualreform.bm25 import Bm25, Bm25Settings
from dualreform.corpus import MAX_BYTES, Passage
from dualreform.dense import Dense
from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_file, require_file

FORMAT = 1
FORMAT_KEY = "dualreform-index"
SUFFIX = ".index"
SCORES_AT_ONCE = 2_000_000
NOTHING = -1


class Hit(NamedTuple):
    id: str
    score: float
    text: str


class Ranking(NamedTuple):
    """Both are (queries, depth), best first. Past the last match `rows` holds `NOTHING`."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]


@dataclass(eq=False)
class Index:
    ids: list[str]
    """In descending order, which is how trec_eval breaks ties."""
    characters: NDArray[np.uint8]
    starts: NDArray[np.int64]
    """Where in `characters` each passage's UTF-8 begins, and where the last ends."""
    retriever: Bm25 | Dense

    @classmethod
    def build(
        cls,
        passages: Iterable[Passage],
        encoder: str | None = None,
        language: str = "english",
        k1: float = defaults.K1,
        b: float = defaults.B,
        device: str = "auto",
    ) -> "Index":
        """A BM25 index, or a dense one if an `encoder` is named."""
        ordered = sorted(passages, reverse=True)
        if not ordered:
            raise UserError("there is no passage to index")
        texts, settings = (
            [each.text for each in ordered],
            Bm25Settings(language=language, k1=k1, b=b),
        )
        retriever = (
            Dense.build(texts, encoder, device)
            if encoder
            else Bm25.build(log.track(texts, "indexing"), settings)
        )
        characters, starts = bytearray(), [0]
        for text in texts:
            characters += text.encode()
            starts.append(len(characters))
        ids = [each.id for each in ordered]
        return cls(ids, np.frombuffer(characters, np.uint8), np.array(starts), retriever)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def fingerprint(self) -> str:
        found = self.retriever
        settings = found.encoder if isinstance(found, Dense) else found.settings.model_dump()
        digest = hashlib.sha256(json.dumps([settings, self.ids]).encode())
        digest.update(self.characters.data)
        return digest.hexdigest()

    def text(self, row: int) -> str:
        return self.characters[self.starts[row] : self.starts[row + 1]].tobytes().decode()

    def rank(self, queries: Sequence[str], depth: int = defaults.DEPTH) -> Ranking:
        """Each distinct query is scored once, many to a matrix product."""
        places: dict[str, int] = {}
        order = [places.setdefault(query, len(places)) for query in queries]
        rows = np.full((len(places), depth), NOTHING)
        scores = np.zeros(rows.shape, np.float32)
        encoded: Any = self.retriever.encode(list(places)) if places else None
        step = max(SCORES_AT_ONCE // len(self.ids), 16 if isinstance(self.retriever, Dense) else 1)
        with log.progress("searching", len(places)) as advance:
            for first in range(0, len(places), step):
                block = self.retriever.score(encoded[first : first + step])
                for place, line in enumerate(block, first):
                    best = _best(line, depth, self.retriever.no_match)
                    rows[place, : len(best)], scores[place, : len(best)] = best, line[best]
                advance(len(block))
        return Ranking(rows[order], scores[order])

    def search(self, query: str, depth: int = 10) -> list[Hit]:
        (rows,), (scores,) = self.rank([query], depth)
        found = zip(rows[rows != NOTHING], scores, strict=False)
        return [Hit(self.ids[row], float(score), self.text(row)) for row, score in found]

    def save(self, path: str | Path) -> None:
        contents: dict[str, Any] = {"ids": self.ids}
        tensors: dict[str, NDArray[Any]] = {"characters": self.characters, "starts": self.starts}
        if isinstance(found := self.retriever, Dense):
            contents["encoder"], tensors["vectors"] = found.encoder, found.vectors
        else:
            contents |= {"bm25": found.settings.model_dump(), "terms": found.terms}
            tensors |= {
                name: getattr(found.weights, name) for name in ("data", "indices", "indptr")
            }
        # A tensor, because the format's header is too small for a corpus.
        tensors["contents"] = np.frombuffer(json.dumps(contents).encode(), np.uint8)
        with atomic_file(Path(path)) as scratch:
            safetensors.numpy.save_file(tensors, scratch, {FORMAT_KEY: str(FORMAT)})

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> "Index":
        require_file(Path(path), 10 * MAX_BYTES)
        retriever: Bm25 | Dense
        try:
            with safetensors.safe_open(path, "numpy") as file:
                if (version := (file.metadata() or {})[FORMAT_KEY]) != str(FORMAT):
                    raise UserError(
                        f"{path}: index format {version} is unknown; upgrade dualreform"
                    )
                read = file.get_tensor
                contents = json.loads(read("contents").tobytes())
                if "encoder" in contents:
                    retriever = Dense(contents["encoder"], read("vectors"), device)
                else:
                    shape = len(contents["terms"]), len(contents["ids"])
                    weights = csr_array((read("data"), read("indices"), read("indptr")), shape)
                    weights.check_format()
                    retriever = Bm25(Bm25Settings(**contents["bm25"]), contents["terms"], weights)
                return cls(contents["ids"], read("characters"), read("starts"), retriever)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path}: not a dualreform index, or a damaged one") from error


def _best(scores: NDArray[np.float32], depth: int, no_match: float) -> NDArray[np.intp]:
    """The places of the highest scores, in order. Of equal scores the earlier comes first."""
    places = np.flatnonzero(scores > no_match)
    if len(places) > depth:
        kept = scores[places]
        places = places[kept >= np.partition(kept, -depth)[-depth]]
    return places[np.argsort(-scores[places], kind="stable")[:depth]]
