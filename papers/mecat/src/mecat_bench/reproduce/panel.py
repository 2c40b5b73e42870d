"""DATE, its ablations and its baselines, all on the same captions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mecat_bench.metric import Scorer
from mecat_bench.reproduce.overlap import bleu, cider


class Panel:
    """Every metric, ready for one set of references."""

    def __init__(self, scorer: Scorer, references: Sequence[Sequence[str]]) -> None:
        self._weighted, self._plain = scorer, replace(scorer, weighted=False)
        self._references = references
        self._targets = self._weighted.targets(references)
        self._plain_targets = self._plain.targets(references)

    def __call__(self, predictions: Sequence[str | None]) -> dict[str, NDArray[np.float64]]:
        """Points out of 100 for each clip, by metric; CIDEr's full marks are 10."""
        full = self._weighted.score(predictions, self._targets)
        plain = self._plain.score(predictions, self._plain_targets)
        texts = [prediction or "" for prediction in predictions]
        pairs = list(zip(texts, self._references, strict=True))
        scores = {
            "date": full.date,
            "similarity-alone": full.similarity,
            "discriminability-alone": full.discriminability,
            "no-weights": plain.date,
            "fense": plain.similarity,
            "cider": cider(texts, self._references) / 10,
            "bleu-1": np.array([bleu(*pair, 1) for pair in pairs]),
            "bleu-4": np.array([bleu(*pair, 4) for pair in pairs]),
        }
        if self._weighted.fluency:
            lenient = replace(self._weighted, fluency=None)
            scores["no-fluency"] = lenient.score(predictions, self._targets).date
        return {metric: 100 * values for metric, values in scores.items()}
