"""A distribution over subsets of n tools, with exact probabilities, samples and mode.

π(S) = p(|S|) · Π_{t ∈ S} w_t / e_{|S|}(w), where e_k is the elementary symmetric polynomial. So a
size is drawn, zero included, and then that many tools. Nothing enumerates the 2ⁿ subsets.
"""

import numpy as np
import torch
from torch import Tensor

IMPOSSIBLE = -1e9  # −∞ would make the gradient NaN


class Subsets:
    """`weights` is log w, (batch, n). `sizes` holds the logits of 0 to k tools, (batch, k + 1)."""

    def __init__(self, weights: Tensor, sizes: Tensor) -> None:
        self.weights, self.sizes = weights, sizes.log_softmax(dim=1)
        sums = torch.full_like(sizes, IMPOSSIBLE)
        sums[:, 0] = 0
        tails = [sums]
        for weight in reversed(weights.unbind(dim=1)):
            taken = torch.logaddexp(sums[:, 1:], sums[:, :-1] + weight[:, None])
            tails.append(sums := torch.cat([sums[:, :1], taken], dim=1))
        self._tails = torch.stack(tails[::-1])
        """log e_k of the tools from t on, (n + 1, batch, k + 1)."""

    def log_prob(self, chosen: Tensor) -> Tensor:
        """Of masks (batch, samples, n)."""
        of_size = (self.sizes - self._tails[0]).gather(1, chosen.sum(dim=2))
        return of_size + (chosen * self.weights[:, None]).sum(dim=2)

    @torch.no_grad()
    def sample(self, samples: int, rng: np.random.Generator) -> Tensor:
        batch, count = self.weights.shape
        noise = self.sizes.new_tensor(rng.gumbel(size=(batch, samples, self.sizes.shape[1])))
        left, chosen = (self.sizes[:, None] + noise).argmax(dim=2), []
        for at, draws in enumerate(self.sizes.new_tensor(rng.random((count, batch, samples)))):
            skip = self._tails[at + 1].gather(1, left) - self._tails[at].gather(1, left)
            chosen.append((draws >= skip.exp()) & (left > 0))
            left = left - chosen[-1].long()
        return torch.stack(chosen, dim=2)

    @torch.no_grad()
    def mode(self) -> Tensor:
        """(batch, n). The likeliest subset of each size holds the heaviest tools."""
        ranks = self.weights.argsort(dim=1, descending=True).argsort(dim=1)
        sizes = torch.arange(self.sizes.shape[1], device=ranks.device)
        best = ranks[:, None] < sizes[None, :, None]
        return best[torch.arange(len(best)), self.log_prob(best).argmax(dim=1)]
