"""Has one model answer from each method's evidence, and marks the answers."""

import re
from collections.abc import Sequence

import numpy as np

from icml26.errors import UserError
from icml26.llm import LanguageModel
from meteora.answering import write_answers
from meteora.chunks import Chunk
from meteora.encoders import PairScorer
from meteora.evaluation.baselines import bi_encoder_order, rerank
from meteora.examples import Benchmark
from meteora.index import Index
from meteora.pipeline import Finding


def contains_answer(reply: str, answers: Sequence[str]) -> bool:
    """Whether an accepted answer stands in the reply as whole words and numbers."""

    def plain(text: str) -> str:
        words = re.findall(r"-?\d+(?:[.,]\d+)*|[^\W\d]+", text.casefold())
        return " ".join(re.sub(r"\.0+$|,", "", word) for word in words)

    return any(f" {plain(answer)} " in f" {plain(reply)} " for answer in answers if plain(answer))


def require_marking(benchmark: Benchmark, has_judge: bool) -> None:
    if not (has_judge or all(example.answers for example in benchmark.examples)):
        raise UserError("some questions have no short answer to match; name a judge model")


def rival_evidence(
    benchmark: Benchmark,
    findings: Sequence[Finding],
    index: Index,
    reranker: PairScorer,
    depth: int,
) -> dict[str, list[list[Chunk]]]:
    """What METEORA kept, as many chunks in all from the cross-encoder, and nothing."""
    kept = [[item.chunk for item in finding.kept] for finding in findings]
    ks = np.diff(np.linspace(0, sum(map(len, kept)), len(kept) + 1).round()).astype(int)
    reranked = []
    for example, k in zip(benchmark.examples, ks, strict=True):
        candidates = index.candidates(example.spans)
        dense = bi_encoder_order(example.question, candidates, index.encoder)
        order = rerank(example.question, candidates, dense, reranker, depth)
        reranked.append([candidates.chunks[position] for position in order[:k]])
    return {"meteora": kept, "cross-encoder": reranked, "no evidence": [[] for _ in kept]}


def answer_and_mark(
    benchmark: Benchmark,
    evidence: Sequence[Sequence[Chunk]],
    writer: LanguageModel,
    judge: LanguageModel | None,
    max_tokens: int,
) -> list[bool]:
    """A judge compares each answer with the gold evidence. Without one, answers are matched."""
    examples = benchmark.examples
    cases = [(example.question, chunks) for example, chunks in zip(examples, evidence, strict=True)]
    answered = list(zip(examples, write_answers(writer, cases, max_tokens), strict=True))
    if judge is None:
        marks = [contains_answer(reply.answer, example.answers) for example, reply in answered]
    else:
        prompts = [
            f"Question: {example.question}\n\n"
            f"Reference: {' '.join([*example.answers, *example.quotes(benchmark.documents)])}\n\n"
            f"Answer: {reply.answer}\n\n"
            "Is the answer right, going by the reference? Say yes or no."
            for example, reply in answered
        ]
        marks = (judge.score_options(prompts, ["yes", "no"]).argmax(axis=1) == 0).tolist()
    return [
        mark and reply.finish == "stop" for mark, (_, reply) in zip(marks, answered, strict=True)
    ]
