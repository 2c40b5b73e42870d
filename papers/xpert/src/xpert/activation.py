"""How often each expert is chosen in each domain, and which are common to all."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from scipy.special import entr

from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.settings import Settings
from xpert.defaults import Choice, Score
from xpert.stored import read_json
from xpert.texts import spaced_windows

if TYPE_CHECKING:
    from xpert.source import Mixture

Array = NDArray[np.float64]


def commonness(shares: Array, score: Score = Score.balanced) -> Array:
    """mean_d f · H(p)/log D with p_d = f_d / Σf; or min_d f. `shares` is f, (domains, ...)."""
    if score is Score.minimum:
        return shares.min(axis=0)
    spread = shares / shares.sum(axis=0).clip(min=1e-12)
    return shares.mean(axis=0) * entr(spread).sum(axis=0) / np.log(len(shares))


def top(scores: Array, count: int) -> NDArray[np.intp]:
    """The best experts of each layer, best first: (layers, count)."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


class Activation(Settings):
    format: Literal[1] = 1
    model: str
    revision: str
    """The hub commit, or the folder's digest."""
    domains: Annotated[tuple[str, ...], Field(min_length=2)]
    layers: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """The sparse ones' numbers."""
    tokens: PositiveInt
    """Of each half of each domain."""
    counts: list[list[list[list[NonNegativeInt]]]]
    """(2 halves, domains, layers, experts): the tokens that were sent to the expert."""

    @model_validator(mode="after")
    def _has_its_shape(self) -> "Activation":
        counts = np.array(self.counts)
        if counts.shape[:-1] != (2, len(self.domains), len(self.layers)) or self.active < 1:
            raise ValueError("the counts do not fit the domains, layers and tokens")
        return self

    @classmethod
    def measure(
        cls, mixture: "Mixture", domains: Mapping[str, Iterable[str]], tokens: int, length: int
    ) -> "Activation":
        """Give every domain `tokens` tokens, rounded down to an even number of windows."""
        if len(domains) < 2:
            raise UserError("experts can only be common to two or more domains")
        length = min(length, tokens // 2)
        half = tokens // (2 * length)
        windows = [
            window
            for name, documents in domains.items()
            for window in spaced_windows(name, documents, mixture.tokenizer, 2 * half, length)
        ]
        counts = mixture.routing(windows).reshape(len(domains), 2, half, len(mixture.blocks), -1)
        return cls(
            model=mixture.source.name,
            revision=mixture.source.version(),
            domains=tuple(domains),
            layers=tuple(mixture.blocks),
            tokens=half * length,
            counts=counts.sum(axis=2).swapaxes(0, 1).tolist(),
        )

    @classmethod
    def load(cls, path: Path) -> "Activation":
        return read_json(path, cls, "a profile")

    def save(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json() + "\n")

    @property
    def halves(self) -> Array:
        """f: the share of tokens whose routing includes the expert. It sums to k over experts."""
        return np.array(self.counts) / self.tokens

    @property
    def shares(self) -> Array:
        """(domains, layers, experts)."""
        return self.halves.mean(axis=0)

    @property
    def experts(self) -> int:
        return self.halves.shape[-1]

    @property
    def active(self) -> int:
        """k."""
        return round(self.halves.sum(axis=-1).mean())

    def select(
        self,
        count: int | None = None,
        choice: Choice = Choice.common,
        score: Score = Score.balanced,
        seed: int = 0,
    ) -> NDArray[np.intp]:
        """(layers, count). By default as many as a token is sent to."""
        if (count := count or self.active) > self.experts:
            raise UserError(f"{self.model}: has {self.experts} experts in a layer, not {count}")
        scores = commonness(self.shares, score)
        drawn = np.random.default_rng(seed).random(scores.shape)
        ranks = {Choice.common: scores, Choice.least_common: -scores, Choice.random: drawn}
        return top(ranks[choice], count)

    def stability(self, count: int | None = None, score: Score = Score.balanced) -> Array:
        """For each layer, the share of one half's choice that the other half makes too."""
        first, second = (top(commonness(h, score), count or self.active) for h in self.halves)
        return np.array([np.isin(a, b).mean() for a, b in zip(first, second, strict=True)])

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "domains": self.domains,
            "tokens": 2 * self.tokens,
            "experts": self.experts,
            "active": self.active,
            "stability": float(self.stability().mean()),
            "stability_by_chance": self.active / self.experts,
            "common": dict(zip(map(str, self.layers), self.select().tolist(), strict=True)),
        }
