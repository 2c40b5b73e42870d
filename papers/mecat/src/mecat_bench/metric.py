"""DATE: the harmonic mean of how well a caption fits its clip, and how few other clips it fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mecat_bench.defaults import ENCODER
from mecat_bench.encoder import SentenceEncoder, load_encoder
from mecat_bench.tasks import DELTA

Fluency = Callable[[Sequence[str]], NDArray[np.float64]]
"""Gives each caption's probability of holding a fluency error."""

ERROR_THRESHOLD = 0.9
DISFLUENT_FACTOR = 0.1
BLOCK_CELLS = 2**23


@dataclass(frozen=True)
class Scores:
    """One value a clip, on a scale of 0 to 1. The corpus score is `100 * date.mean()`."""

    similarity: NDArray[np.float64]
    discriminability: NDArray[np.float64]
    disfluent: NDArray[np.bool_]

    @property
    def date(self) -> NDArray[np.float64]:
        """2·S·D / (S + D + 1e-8), unclamped."""
        s, d = self.similarity, self.discriminability
        return 2 * s * d / (s + d + 1e-8)

    def clamped(self) -> "Scores":
        """With a negative similarity counted as 0, which removes DATE's pole at S = −D."""
        return replace(self, similarity=self.similarity.clip(min=0))


@dataclass(frozen=True)
class Scorer:
    """Keeps a loaded encoder, and lets several systems share one reading of the references.

    Without `weighted`, the similarity is FENSE's.
    """

    encoder: SentenceEncoder
    fluency: Fluency | None = None
    weighted: bool = True

    @classmethod
    def load(
        cls, encoder: str = ENCODER, fluency: Fluency | None = None, device: str = "auto"
    ) -> "Scorer":
        return cls(load_encoder(encoder, device), fluency)

    def targets(self, references: Sequence[Sequence[str] | str]) -> Tensor:
        """The mean of each clip's reference embeddings, (clips, d). Counts may differ."""
        lists = [[each] if isinstance(each, str) else each for each in references]
        if not lists or not all(lists):
            raise ValueError("DATE needs clips, each with at least one reference")
        vectors = self.encoder.embed([text for each in lists for text in each], self.weighted)
        return torch.stack([part.mean(dim=0) for part in vectors.split(list(map(len, lists)))])

    def score(
        self, predictions: Sequence[str | None], targets: Tensor, delta: float = DELTA
    ) -> Scores:
        """With M_ij = p_i · mean_k cos(prediction_i, reference_jk), over N clips:

        S_i = M_ii and D_i = 1 − #{j : M_ij ≥ M_ii − δ/2} / N. The factor p_i is 0.1 for a
        disfluent prediction, else 1. A prediction of None scores 0.
        """
        clips = len(targets)
        if isinstance(predictions, str) or len(predictions) != clips:
            raise ValueError(f"expected a list of {clips} predictions, one for each clip")
        scores = Scores(np.zeros(clips), np.zeros(clips), np.zeros(clips, dtype=bool))
        given = {clip: text for clip, text in enumerate(predictions) if text is not None}
        if not given:
            return scores
        own, texts = np.array(list(given)), list(given.values())
        vectors = self.encoder.embed(texts, self.weighted)
        if self.fluency:
            scores.disfluent[own] = np.asarray(self.fluency(texts)) > ERROR_THRESHOLD
            factors = np.where(scores.disfluent[own], DISFLUENT_FACTOR, 1.0)
            vectors = vectors * vectors.new_tensor(factors)[:, None]
        step = max(1, BLOCK_CELLS // clips)
        for start in range(0, len(own), step):
            rows = own[start : start + step]
            matrix = vectors[start : start + step] @ targets.T
            diagonal = matrix[np.arange(len(rows)), rows]
            rivals = (matrix >= diagonal[:, None] - delta / 2).sum(dim=1)
            scores.similarity[rows] = diagonal.cpu().numpy()
            scores.discriminability[rows] = 1 - rivals.cpu().numpy() / clips
        return scores


def date(
    predictions: Sequence[str | None],
    references: Sequence[Sequence[str] | str],
    *,
    delta: float = DELTA,
    encoder: str = ENCODER,
    fluency: Fluency | None = None,
    device: str = "auto",
) -> Scores:
    """Score one prediction a clip against that clip's references.

    Each score depends on the whole corpus, so subsets are not comparable. With no `fluency`
    detector, no prediction is penalised.
    """
    scorer = Scorer.load(encoder, fluency, device)
    return scorer.score(predictions, scorer.targets(references), delta)
