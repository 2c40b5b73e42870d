"""Scoring 15 candidates for each of 100 turns, beside one query at a time with rank_bm25."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from rank_bm25 import BM25Okapi

from dualreform import Index, infer_references, read_corpus, read_logs
from dualreform.bm25 import Analyser
from dualreform.geography import write_geography
from dualreform.metrics import measure
from dualreform.preferences import CandidateScorer, PreferenceSettings
from icml26 import log

with tempfile.TemporaryDirectory() as scratch:
    write_geography(Path(scratch))
    corpus, turns = list(read_corpus(Path(scratch))), read_logs(f"{scratch}/test.jsonl").turns[:100]

rng, analyse = random.Random(0), Analyser("english")
words = [word for passage in corpus for word in passage.text.split()]
# All distinct, so that none is answered from another's result.
candidates = [[f"{t.query} {' '.join(rng.sample(words, 5))}" for _ in range(15)] for t in turns]


def timed(work, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def compare(copies):
    index = Index.build(p._replace(id=f"{p.id}-{n}") for p in corpus for n in range(copies))
    references = list(infer_references(turns, index).values())
    peer = BM25Okapi([list(analyse(index.text(n))) for n in range(len(index.ids))], k1=0.9, b=0.4)

    def one_at_a_time():
        for texts, judged in zip(candidates, references, strict=True):
            for text in texts:
                rows = np.argsort(-peer.get_scores(list(analyse(text))))[:100]
                measure(rows[None], [judged], index)

    ours = timed(
        lambda: CandidateScorer(candidates, index).score(references, PreferenceSettings()), 5
    )
    theirs = timed(one_at_a_time, 1)
    return [f"{len(index.ids):,}", f"{ours:.3f} s", f"{theirs:.1f} s", f"{theirs / ours:.0f}×"]


log.print_table(["passages", "batched", "rank_bm25", "speed-up"], [compare(1), compare(10)])
