"""Chunking, pairing, the cut-off and expansion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import zscore

from meteora.answering import join_neighbours
from meteora.chunks import Candidates, Chunk, chunk_spans
from meteora.selection import cut_off, select


def unit(rows):
    rows = np.asarray(rows, dtype=np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def candidates(vectors, runs):
    chunks = [Chunk(str(run), at, at + 1, "x") for at, run in enumerate(runs)]
    return Candidates(chunks, unit(vectors), np.array(runs))


@given(
    st.lists(st.sampled_from([" ", "\n\n", "\t ", "\u00a0", "   "]), max_size=90),
    st.integers(8, 30),
)
def test_chunks_have_true_offsets_whatever_the_spacing(gaps, size):
    words = [f"wörd{number}" for number in range(len(gaps))]
    text = "".join(gap + word for gap, word in zip(gaps, words, strict=True))
    chunks = [text[start:end].split() for start, end in chunk_spans(text, size)]
    shared = size // 10
    assert all(len(chunk) == size for chunk in chunks[:-1])
    assert all(len(chunk) > shared for chunk in chunks[1:])
    assert [w for n, chunk in enumerate(chunks) for w in chunk[shared if n else 0 :]] == words


def test_text_without_spaces_is_still_cut():
    assert max(end - start for start, end in chunk_spans("契" * 5000, 10)) == 400


def test_overlapping_chunks_join_into_the_text_that_they_came_from():
    text = " ".join(map(str, range(100)))
    chunks = [Chunk("a", start, end, text[start:end]) for start, end in chunk_spans(text, 20)]
    other = Chunk("b", 0, 5, "other")
    joined = join_neighbours([chunks[4], other, chunks[1], chunks[0]])
    assert joined == [chunks[4].text, "other", text[: chunks[1].end]]


@pytest.mark.parametrize(
    ("scores", "kept"),
    [
        ([0.9, 0.88, 0.86, 0.4, 0.38, 0.37], 3),
        ([0.9, 0.5, 0.49, 0.48, 0.47, 0.0, -0.01], 1),  # the first sharp drop, not the largest
        ([1.0, 0.8, 0.7, 0.5, 0.3], 2),  # no z above 1, so the curvature decides
        ([0.5, 0.5, 0.5], 1),
        ([0.9, 0.1], 2),
        ([0.3], 1),
    ],
)
def test_the_cut_off_on_worked_examples(scores, kept):
    assert cut_off(np.array(scores)) == kept


@pytest.mark.parametrize("seed", range(20))
def test_selection_agrees_with_the_equations_in_scipy(seed):
    random = np.random.default_rng(seed)
    rationales, vectors = unit(random.normal(size=(5, 6))), random.normal(size=(60, 6))
    paired = cdist(rationales, vectors, "cosine").argmin(axis=1)
    distances = cdist(rationales.mean(axis=0, keepdims=True), vectors, "cosine")[0]
    elbow = np.flatnonzero(zscore(np.diff(np.sort(distances))) > 1)[0] + 1
    core = {*paired, *distances.argsort()[:elbow]}
    near = {at + step for at in core for step in (-1, 0, 1) if (at + step) // 10 == at // 10}
    pool = candidates(vectors, np.arange(60) // 10)

    assert {choice.position for choice in select(rationales, pool, expand=False)} == core
    choices = select(rationales, pool)
    assert sorted(choice.position for choice in choices) == sorted(near)
    for choice in choices:
        assert (choice.step == "expansion") == (choice.position not in core)
        assert (choice.step == "pairing") == (choice.position in paired)
        source = choice.position if choice.beside is None else choice.beside
        if source in paired:
            assert choice.rationales == tuple(np.flatnonzero(paired == source))
