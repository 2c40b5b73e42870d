"""The frozen FLAN-T5 encoder. It loads on first use."""

import string
import tempfile
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from icml26 import UserError, log
from icml26.hub import HubModel
from icml26.onednn import speed_up
from icml26.pinned import MINIATURE

MOST_TOKENS, BATCH = 256, 64


class TextEncoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._states: dict[str, Tensor] = {}

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        if self.name != MINIATURE:
            return _load(self.name)
        from icml26.llm.miniature import save_miniature

        with tempfile.TemporaryDirectory() as folder:
            save_miniature(Path(folder), string.ascii_lowercase, "seq2seq")
            return _load(folder)

    @property
    def width(self) -> int:
        return self._parts[1].config.d_model

    @torch.no_grad()
    def remember(self, texts: Sequence[str]) -> None:
        """Encode in batches what has not been met."""
        new = sorted(set(texts) - self._states.keys() - {""}, key=lambda text: (len(text), text))
        for first in log.track(range(0, len(new), BATCH), "captions") if new else ():
            (tokenizer, network), batch = self._parts, new[first : first + BATCH]
            tokens = tokenizer(batch, padding=True, return_tensors="pt", verbose=False)
            if tokens.input_ids.shape[1] > MOST_TOKENS:
                raise UserError(f"{batch[-1][:30]}…: a text is limited to {MOST_TOKENS} tokens")
            states = network(tokens.input_ids, tokens.attention_mask).last_hidden_state
            states = functional.layer_norm(states, states.shape[-1:])
            for text, row, real in zip(batch, states, tokens.attention_mask.bool(), strict=True):
                self._states[text] = row[real]

    def __call__(self, texts: Sequence[str], width: int) -> tuple[Tensor, Tensor]:
        """States (B, L, width), and which are real (B, L). An empty text has none."""
        self.remember(texts)
        rows = [self._states[text] if text else torch.zeros(0, width) for text in texts]
        states, lengths = pad_sequence(rows, True), torch.tensor([[len(row)] for row in rows])
        return states, torch.arange(states.shape[1]) < lengths


def _load(name: str) -> tuple[Any, Any]:
    from transformers import AutoConfig, AutoTokenizer, T5EncoderModel

    model = HubModel.parse(name)
    if (kind := model.load(AutoConfig).model_type) != "t5":
        raise UserError(f"{name}: a {kind} model, not a T5")
    network = model.load_weights(T5EncoderModel, dtype="float32").eval()
    speed_up(network)
    return model.load(AutoTokenizer), network


text_encoder = cache(TextEncoder)
