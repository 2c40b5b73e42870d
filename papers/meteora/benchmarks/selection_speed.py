"""Selection over 10,000 indexed chunks, beside cross-encoder reranking of the top 100.

Both start from the question's text with their models loaded, use the same index and all cores,
and take turns. Times are medians over the questions.
"""

import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from licence_corpus import INDEX, QUESTIONS, documents

from icml26 import log
from icml26.llm import load_model
from meteora import Index, Meteora, defaults
from meteora.encoders import PairScorer
from meteora.evaluation.baselines import bi_encoder_order, rerank

CHUNKS, COPIES, DEPTH = 10_000, 4, 100

index = Index.load(INDEX) if INDEX.exists() else Index()
# Copies are embedded once, which shortens the set-up. Neither side skips them when it searches.
distinct = list(documents(CHUNKS // COPIES))
corpus = [replace(d, name=f"{copy}/{d.name}") for copy in range(COPIES) for d in distinct]
index.add(corpus)
index.save(INDEX)
candidates = index.candidates(document.name for document in corpus)
reranker = PairScorer(defaults.CROSS_ENCODER)


def reranking(question):
    order = bi_encoder_order(question, candidates, index.encoder)
    return rerank(question, candidates, order, reranker, DEPTH)


with tempfile.TemporaryDirectory() as scratch:
    verified = Meteora.load(encoder=index.encoder)
    model = load_model(defaults.LANGUAGE_MODEL, cache=Path(scratch, "replies.sqlite"))
    verified = replace(verified, generator=replace(verified.generator, model=model))
    plain = replace(verified, verifier=None)
    arms = {  # in this order, the first of METEORA's arms fills the cache for the others
        f"cross-encoder, top {DEPTH}": reranking,
        "METEORA, with generation": lambda question: plain.find(question, candidates),
        "METEORA, rationales cached": lambda question: plain.find(question, candidates),
        "the same, with the NLI verifier": lambda question: verified.find(question, candidates),
    }
    seconds = {name: [] for name in arms}
    for question in ["Is there a warranty?", *QUESTIONS]:
        for name, arm in arms.items():
            start = time.perf_counter()
            arm(question)
            seconds[name].append(time.perf_counter() - start)

medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}  # 1 warms up
peer = next(iter(medians.values()))
log.print_table(
    [f"{len(candidates.chunks):,} chunks", "seconds", "speed-up"],
    [[name, f"{median:.3f}", f"{peer / median:.2f}×"] for name, median in medians.items()],
)
