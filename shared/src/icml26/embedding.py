"""Sentence embeddings. Needs sentence-transformers; the model loads on first use."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.devices import torch_device
from icml26.hub import HubModel


class Embedder:
    """Gives unit vectors, (texts, d), and remembers them."""

    def __init__(self, name: str, device: str = "auto") -> None:
        self.name, self._source, self._device = name, HubModel.parse(name), device
        self._known: dict[str, NDArray[np.float32]] = {}

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return self._source.load_sentence_model(SentenceTransformer, torch_device(self._device))

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            vectors = self._model.encode(new, normalize_embeddings=True, show_progress_bar=False)
            self._known.update(zip(new, vectors, strict=True))
        return np.array([self._known[text] for text in texts])
