"""The three rewards of online DPO: direction, semantics and quality. Higher is better."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from swansphere.ambisonics import Array, angle_between
from swansphere.clips import Clip
from swansphere.design import PATCH
from swansphere.model import Model

WEIGHTS = {"direction": 0.4, "semantics": 0.4, "quality": 0.2}
MOST_CLIPS = 2000


class Rewards:
    """Each takes latents (B, T, width) of candidates, and of the true sound where it needs them."""

    def __init__(self, model: Model, clips: Sequence[Clip]) -> None:
        self.model, self.codec = model, model.design.codec
        real = np.concatenate([self._textures(clip.latents) for clip in clips[:MOST_CLIPS]])
        self.mean = real.mean(0)
        self.whiten = np.linalg.cholesky(
            np.linalg.inv(np.cov(real.T) + 1e-3 * np.eye(len(self.mean)))
        )
        self.typical = np.median(self._oddness(real))

    def direction(self, candidates: Array, truth: Array) -> Array:
        """Less the angle in each patch, weighted by the true intensity."""
        given, true = (
            self.codec.intensity(each).reshape(len(each), -1, PATCH, 3).sum(2)
            for each in (candidates, truth)
        )
        weights = np.linalg.norm(true, axis=-1) + 1e-30
        return -np.average(angle_between(given, true), 1, weights)

    @torch.no_grad()
    def semantics(self, candidates: Array, truth: Array) -> Array:
        """The cosine with the true sound in SVAC's space, once it has the true directions."""
        bands = self.codec.bands
        placed = np.concatenate([candidates[..., :bands], truth[..., bands:]], -1)
        given, true = (self._heard(each) for each in (placed, truth))
        return (given * true).sum(-1).mean(1).cpu().numpy()

    def quality(self, candidates: Array) -> Array:
        """Less the log ratio by which its spectra are rougher, or smoother, than the real ones."""
        return -abs(np.log(np.median(self._oddness(self._textures(candidates)), -1) / self.typical))

    def ranked(self, candidates: Array, truth: Array, group: int) -> Array:
        """(B / group, group): the weighted sum, each reward standardised within its group."""
        scores = {
            "direction": self.direction(candidates, truth),
            "semantics": self.semantics(candidates, truth),
            "quality": self.quality(candidates),
        }
        rows = np.stack([scores[name].reshape(-1, group) for name in WEIGHTS])
        standard = (rows - rows.mean(-1, keepdims=True)) / (rows.std(-1, keepdims=True) + 1e-9)
        return np.tensordot(list(WEIGHTS.values()), standard, 1)

    def _heard(self, latents: Array) -> Tensor:
        return self.model.svac.audio(torch.from_numpy(latents).to(self.model.device))

    def _textures(self, latents: Array) -> Array:
        """Each frame's levels beside the next one's."""
        levels = latents[..., : self.codec.bands]
        return np.concatenate([levels[..., :-1, :], levels[..., 1:, :]], -1)

    def _oddness(self, textures: Array) -> Array:
        """The squared Mahalanobis distance from real sound."""
        return np.square((textures - self.mean) @ self.whiten).mean(-1) + 1e-9
