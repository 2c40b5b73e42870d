"""Writes the answer from the evidence that passed."""

from collections.abc import Sequence

from icml26.llm import LanguageModel, Reply, Sampling
from meteora.chunks import Chunk, one_spaced


def join_neighbours(chunks: Sequence[Chunk]) -> list[str]:
    """Overlapping chunks as continuous passages, in the order of each one's best chunk."""
    passages: list[tuple[int, Chunk]] = []
    for rank, chunk in sorted(
        enumerate(chunks), key=lambda item: (item[1].document, item[1].start)
    ):
        if (
            passages
            and (last := passages[-1][1]).document == chunk.document
            and chunk.start < last.end
        ):
            text = last.text + chunk.text[last.end - chunk.start :]
            joined = Chunk(last.document, last.start, max(last.end, chunk.end), text)
            passages[-1] = min(rank, passages[-1][0]), joined
        else:
            passages.append((rank, chunk))
    return [one_spaced(chunk.text) for _, chunk in sorted(passages, key=lambda item: item[0])]


def write_answers(
    model: LanguageModel, cases: Sequence[tuple[str, Sequence[Chunk]]], max_tokens: int
) -> list[Reply]:
    """One answer for each (question, evidence)."""
    prompts = [
        "Answer the question from these passages alone, and briefly.\n\n"
        + "".join(f"{passage}\n\n" for passage in join_neighbours(evidence))
        + f"Question: {question}"
        for question, evidence in cases
    ]
    return model.generate(prompts, Sampling(max_tokens=max_tokens))
