"""Dense retrieval by cosine similarity, with a sentence-transformers model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel

BLOCK = 1024  # texts between updates of the progress bar
MAX_TOKENS = 384

Vectors = NDArray[np.float32]


class Dense:
    """`vectors` has one unit-length row a passage. The model loads on first use."""

    no_match = -np.inf

    def __init__(self, encoder: str, vectors: Vectors, device: str = "auto") -> None:
        self.encoder, self.vectors, self._device = encoder, vectors, device

    @classmethod
    def build(cls, texts: Sequence[str], encoder: str, device: str = "auto") -> "Dense":
        source = HubModel.parse(encoder)
        dense = cls(source.name if source.is_folder else encoder, np.empty(0, np.float32), device)
        dense.vectors = _embed(dense._model.encode_document, texts)
        return dense

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        from icml26.onednn import speed_up

        source = HubModel.parse(self.encoder)
        model = source.load_sentence_model(SentenceTransformer, torch_device(self._device))
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        speed_up(model)
        return model

    def encode(self, queries: Sequence[str]) -> Vectors:
        vectors = _embed(self._model.encode_query, queries)
        if vectors.shape[1] != self.vectors.shape[1]:
            raise UserError(f"{self.encoder}: not the encoder that the index was made with")
        return vectors

    def score(self, encoded: Any) -> Vectors:
        return encoded @ self.vectors.T


def _embed(encode: Callable[..., Vectors], texts: Sequence[str]) -> Vectors:
    vectors = np.empty((0, 0), np.float32)
    with log.progress("embedding", len(texts)) as advance:
        for first in range(0, len(texts), BLOCK):
            block = encode(list(texts[first : first + BLOCK]), normalize_embeddings=True)
            if not first:
                vectors = np.empty((len(texts), block.shape[1]), np.float32)
            vectors[first : first + BLOCK] = block
            advance(len(block))
    return vectors
