"""Documents with their chunks' offsets and vectors, kept in one safetensors file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from icml26 import log
from icml26.errors import UserError
from icml26.files import require_file, write_atomically
from meteora import defaults
from meteora.chunks import Candidates, Chunk, Vectors, chunk_spans
from meteora.documents import Document
from meteora.encoders import Encoder

FORMAT = 1
FORMAT_KEY = "meteora-index"
MAX_BYTES = 8_000_000_000


@dataclass(frozen=True)
class Entry:
    document: Document
    chunks: Sequence[Chunk]
    vectors: Vectors


@dataclass
class Index:
    encoder: Encoder = field(default_factory=Encoder)
    chunk_words: int = defaults.CHUNK_WORDS
    entries: dict[str, Entry] = field(default_factory=dict)

    def add(self, documents: Iterable[Document]) -> int:
        """Add documents, or replace those of the same name. Returns how many texts were embedded:
        only those that the index did not hold."""
        known = {
            chunk.text: vector
            for entry in self.entries.values()
            for chunk, vector in zip(entry.chunks, entry.vectors, strict=True)
        }
        cut = {doc: _chunks(doc, chunk_spans(doc.text, self.chunk_words)) for doc in documents}
        if blank := [document.name for document, chunks in cut.items() if not chunks]:
            raise UserError(f"{blank[0]}: holds no text")
        new = sorted({chunk.text for chunks in cut.values() for chunk in chunks} - known.keys())
        if new:
            known.update(zip(new, self.encoder.encode(new), strict=True))
            if truncated := self.encoder.count_truncated(new):
                log.warn(
                    f"the encoder reads only the start of {truncated} of {len(new)} chunks; "
                    "fewer words to a chunk would avoid that"
                )
        for document, chunks in cut.items():
            vectors = np.stack([known[chunk.text] for chunk in chunks])
            self.entries[document.name] = Entry(document, chunks, vectors)
        return len(new)

    def candidates(self, names: Iterable[str] | None = None) -> Candidates:
        """The chunks of the named documents, or of all."""
        entries = [self.entries[name] for name in (self.entries if names is None else names)]
        if not entries:
            raise UserError("there is no document to search")
        return Candidates(
            [chunk for entry in entries for chunk in entry.chunks],
            np.concatenate([entry.vectors for entry in entries]),
            np.repeat(np.arange(len(entries)), [len(entry.chunks) for entry in entries]),
        )

    def save(self, path: str | Path) -> None:
        documents = [
            {**asdict(entry.document), "spans": [(c.start, c.end) for c in entry.chunks]}
            for entry in self.entries.values()
        ]
        contents = {"encoder": self.encoder.name, "words": self.chunk_words, "documents": documents}
        tensors: dict[str, NDArray[Any]] = {
            "vectors": self.candidates().vectors,
            # A tensor, because the format's header is too small for a corpus.
            "contents": np.frombuffer(json.dumps(contents).encode(), np.uint8),
        }
        write_atomically(Path(path), safetensors.numpy.save(tensors, {FORMAT_KEY: str(FORMAT)}))

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> "Index":
        require_file(Path(path), MAX_BYTES)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                if (version := (file.metadata() or {})[FORMAT_KEY]) != str(FORMAT):
                    raise UserError(f"{path}: index format {version} is unknown; upgrade meteora")
                vectors = file.get_tensor("vectors")
                contents = json.loads(file.get_tensor("contents").tobytes())
            index, first = cls(Encoder(contents["encoder"], device), contents["words"]), 0
            for saved in contents["documents"]:
                pages = tuple(saved["page_starts"])
                document = Document(saved["name"], saved["text"], pages, saved["source"])
                chunks = _chunks(document, saved["spans"])
                rows = vectors[first : first + len(chunks)]
                index.entries[document.name] = Entry(document, chunks, rows)
                first += len(chunks)
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise UserError(f"{path}: not a meteora index, or a damaged one") from error
        return index


def _chunks(document: Document, spans: Iterable[tuple[int, int]]) -> list[Chunk]:
    return [Chunk(document.name, start, end, document.text[start:end]) for start, end in spans]
