"""DATE's soft TF-IDF, in which a word piece also counts towards the pieces that resemble it.

c(a, b) is the cosine of two rows of the encoder's static table. `table` holds those rows at unit
length, (vocabulary, d). Sentences come without their opening and closing tokens.

The official scorer keeps these values in float16. That moves a weight by under a part in a
thousand, which is enough to change a clip's rank, so we round where it does and sum in float32.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

BLOCK_CELLS = 2**22


def _rounded(values: Tensor) -> Tensor:
    return values.half().float()


def unit_rows(embeddings: Tensor) -> Tensor:
    rows = _rounded(embeddings)
    return _rounded(rows / _rounded(rows.norm(dim=1, keepdim=True)).clamp(min=1e-12))


def _squared_cosines(rows: Tensor, others: Tensor) -> Tensor:
    return _rounded(_rounded(rows @ others.mT).square_())


def soft_idf(table: Tensor, sentences: Sequence[Sequence[int]], repeats: Sequence[int]) -> Tensor:
    """idf(w) = ln((n+1)/(df(w)+1)) + 1, where df(w) = Σ_sentences min(1, Σ_u c(w, u)²).

    Sentence i occurs `repeats[i]` times. The shape is (vocabulary,), with 0 for unused pieces.
    """
    device = table.device
    pieces = torch.tensor(list(itertools.chain(*sentences)), dtype=torch.long, device=device)
    starts = torch.tensor([0, *itertools.accumulate(map(len, sentences[:-1]))], device=device)
    times = torch.tensor(repeats, dtype=table.dtype, device=device)
    used, places = pieces.unique(return_inverse=True)
    rows, idf = table[used], table.new_zeros(len(table))
    # Each c² is computed once and then summed by look-up, which is d times less work.
    for block in used.split(max(16, BLOCK_CELLS // max(len(used), len(sentences)))):
        presence = embedding_bag(places, _squared_cosines(rows, table[block]), starts, mode="sum")
        df = times @ _rounded(presence.clamp_(max=1))
        idf[block] = ((times.sum() + 1) / (df + 1)).log() + 1
    return idf


def token_weights(table: Tensor, idf: Tensor, sentences: Tensor) -> Tensor:
    """tf·idf over its sentence mean, where tf(t) = Σ_u c(t, u)² within the sentence.

    `sentences` is (batch, length). The result is (batch, length + 2): the opening token gets the
    sentence's largest weight, and the closing one its smallest.
    """
    if sentences.shape[1] == 0:
        return table.new_ones(len(sentences), 2)
    rows = table[sentences]
    weights = _rounded(_squared_cosines(rows, rows).sum(dim=2)) * idf[sentences]
    weights = _rounded(weights / weights.mean(dim=1, keepdim=True))
    return torch.cat([weights.amax(1, keepdim=True), weights, weights.amin(1, keepdim=True)], dim=1)
