"""The relation gate: holds a proposed relation against those that are really there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from icml26.hub import HubModel
from icml26.settings import Settings
from kbqar1 import defaults
from kbqar1.graph.names import in_words
from kbqar1.sexpr import Step

Embed = Callable[[list[str]], NDArray[np.float32]]
"""Unit-length vectors, of shape (texts, width)."""


class GateSettings(Settings):
    encoder: str = defaults.ENCODER
    sure: float = Field(default=0.95, le=1)
    plausible: float = 0.5
    """The paper's 0.3 is for SimCSE. With MiniLM a quarter of all pairs of relations pass that."""
    shown: PositiveInt = 5


@dataclass(frozen=True)
class Ruling:
    verdict: Literal["sure", "tentative", "refused"]
    nearest: list[Step]
    """Best first."""


class Gate:
    """With s the best cosine similarity: s ≥ sure runs the match, s ≥ plausible runs it and shows
    the other candidates, and anything less is refused."""

    def __init__(self, settings: GateSettings | None = None, embed: Embed | None = None) -> None:
        self.settings, self._embed = settings or GateSettings(), embed or self._by_encoder
        self._vectors: dict[str, NDArray[np.float32]] = {}

    @cached_property
    def _encoder(self) -> Any:
        from sentence_transformers import SentenceTransformer

        source = HubModel.parse(self.settings.encoder)
        return source.load_sentence_model(SentenceTransformer, "cpu")  # a few words at a time

    def _by_encoder(self, texts: list[str]) -> NDArray[np.float32]:
        return self._encoder.encode(texts, normalize_embeddings=True)

    def rule(self, proposed: Step, present: Sequence[Step]) -> Ruling:
        """Of two directions of one relation, the proposed comes first."""
        if not present:
            return Ruling("refused", [])
        phrases = [in_words(step.relation) for step in (proposed, *present)]
        if new := sorted(set(phrases) - self._vectors.keys()):
            self._vectors.update(zip(new, self._embed(new), strict=True))
        scores = [float(self._vectors[phrases[0]] @ self._vectors[each]) for each in phrases[1:]]
        order = sorted(
            range(len(present)),
            key=lambda i: (-scores[i], present[i].backward != proposed.backward),
        )
        best, nearest = scores[order[0]], [present[place] for place in order]
        if best < self.settings.plausible:
            return Ruling("refused", nearest)
        verdict: Any = "sure" if best >= self.settings.sure - 1e-6 else "tentative"
        return Ruling(verdict, nearest[: self.settings.shown])
