"""The n-gram baselines, BLEU and CIDEr-D, with one score a caption."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Grams = Counter[tuple[str, ...]]

ORDERS = (1, 2, 3, 4)
LENGTH_SIGMA = 6


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", text.lower())


def _grams(tokens: Sequence[str], order: int) -> Grams:
    return Counter(zip(*(tokens[start:] for start in range(order)), strict=False))


def bleu(prediction: str, references: Sequence[str], order: int) -> float:
    """The geometric mean of clipped n-gram precisions, times the brevity penalty."""
    said, wanted = words(prediction), list(map(words, references))
    product = 1.0
    for n in ORDERS[:order]:
        grams, allowed = _grams(said, n), Grams()
        for reference in wanted:
            allowed |= _grams(reference, n)
        product *= ((grams & allowed).total() + 1e-15) / (grams.total() + 1e-9)
    nearest = min(map(len, wanted), key=lambda length: (abs(length - len(said)), length))
    return product ** (1 / order) * math.exp(min(0, 1 - nearest / max(len(said), 1e-9)))


def cider(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> NDArray[np.float64]:
    """10 × the clipped cosine of TF-IDF n-gram vectors, with a Gaussian penalty on length."""
    wanted = [list(map(words, each)) for each in references]
    clips_with = Counter(
        gram
        for clip in wanted
        for gram in {gram for tokens in clip for n in ORDERS for gram in _grams(tokens, n)}
    )

    def vector(tokens: Sequence[str], order: int) -> dict[tuple[str, ...], float]:
        counts = _grams(tokens, order).items()
        return {g: count * math.log(len(wanted) / max(1, clips_with[g])) for g, count in counts}

    def match(said: Sequence[str], reference: Sequence[str], order: int) -> float:
        ours, theirs = vector(said, order), vector(reference, order)
        shared = sum(min(ours[g], theirs[g]) * theirs[g] for g in ours if g in theirs)
        norms = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        penalty = math.exp(-((len(said) - len(reference)) ** 2) / (2 * LENGTH_SIGMA**2))
        return penalty * shared / norms if norms else 0.0

    return np.array(
        [
            10 * np.mean([match(said, reference, n) for reference in clip for n in ORDERS])
            for said, clip in zip(map(words, predictions), wanted, strict=True)
        ]
    )
