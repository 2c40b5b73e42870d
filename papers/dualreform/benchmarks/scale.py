"""Time and peak memory of indexing and searching 100,000 passages, and a million.

Passages have 100 words, drawn from a million with Zipf's frequencies, as those of real text are.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from icml26 import log
from icml26.costs import cost_of

SIZES = [int(size) for size in sys.argv[1:]] or [100_000, 1_000_000]
QUERIES, VOCABULARY = 1000, 1_000_000
rng = np.random.default_rng(0)
letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY, 6), dtype=np.uint8)
words = np.array([row.tobytes().decode() for row in letters], dtype=object)
shares = np.cumsum(1 / np.arange(10, VOCABULARY + 10))


def texts(count, length):
    for _ in range(count // 1000):
        drawn = np.searchsorted(shares, rng.random((1000, length)) * shares[-1])
        yield from map(" ".join, words[drawn])


def measure(size, folder):
    with (folder / "corpus.jsonl").open("w") as corpus:
        for number, text in enumerate(texts(size, 100)):
            print(json.dumps({"_id": number, "text": text}), file=corpus)
    chats = [
        {"messages": [{"role": role, "content": text} for role in ("user", "assistant")]}
        for text in texts(QUERIES, 15)
    ]
    (folder / "chats.json").write_text(json.dumps(chats))
    indexing = cost_of("dualreform", "index", "corpus.jsonl", "-o", "a.index", folder=folder)
    search = ("pseudo-label", "chats.json", "--corpus", "a.index", "-o", "a.qrels")
    searching = cost_of("dualreform", *search, folder=folder)
    stored = (folder / "a.index").stat().st_size / 1e9
    return [f"{size:,}", str(indexing), f"{stored:.2f} GB", str(searching)]


rows = []
for size in SIZES:
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(measure(size, Path(scratch)))
log.print_table(["passages", "index", "file", f"open and search {QUERIES:,} times"], rows)
