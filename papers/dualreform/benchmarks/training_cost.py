"""Time and peak memory of one round of `train`, at the example's size and at ten times that."""

import random
import sys
import tempfile
from pathlib import Path

from dualreform.geography import TURNS, WORDINGS, countries, dialogue, write_geography
from icml26 import log
from icml26.costs import cost_of
from icml26.records import write_records

SIZES = [int(size) for size in sys.argv[1:]] or [160, 1600]


def measure(size, folder):
    write_geography(folder)
    rng, places = random.Random(0), countries()
    chats = (
        {"messages": list(dialogue(places, WORDINGS["train"], rng))} for _ in range(size // TURNS)
    )
    write_records(folder / "chats.jsonl", chats)
    training = ("train", "chats.jsonl", "--corpus", "corpus.jsonl", "--rounds", "1", "--no-cache")
    return [f"{size:,}", str(cost_of("dualreform", *training, "-o", "model", folder=folder))]


rows = []
for size in SIZES:
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(measure(size, Path(scratch)))
log.print_table(["turns", "train"], rows)
