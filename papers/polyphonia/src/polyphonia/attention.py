"""The two calibrations, as attention processors of diffusers.

Queries, keys and values are (B, heads, N, d). Under guidance a batch holds the empty prompt's
rows, then the prompt's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from polyphonia.backbone import Backbone
from polyphonia.options import Editing
from polyphonia.prior import resized


def interpolated(
    query: Tensor, key: Tensor, value: Tensor, source: tuple[Tensor, Tensor], g: Tensor
) -> Tensor:
    """softmax(g ⊙ QKᵀ/√d + (1−g) ⊙ Q_src·K_srcᵀ/√d)·V, with g (B, 1, N, 1).

    The sum is one product, [g·Q, (1−g)·Q_src]·[K, K_src]ᵀ, so a fused kernel can take it and no
    N × N matrix is held. Those kernels want values of the same width.
    """
    width = query.shape[-1]
    query, key = torch.cat([g * query, (1 - g) * source[0]], -1), torch.cat([key, source[1]], -1)
    padded = functional.pad(value, (0, width))
    mixed = functional.scaled_dot_product_attention(query, key, padded, scale=width**-0.5)
    return mixed[..., :width]


def modulated(query: Tensor, key: Tensor, bias: Tensor) -> Tensor:
    """The probabilities softmax(QKᵀ/√d + bias), where the bias is λ·g·mᵀ and the padding mask."""
    return (query @ key.mT * query.shape[-1] ** -0.5 + bias).softmax(-1)


class Calibration:
    """What the processors share during the edit of one batch of windows."""

    def __init__(self, backbone: Backbone, prior: Tensor, editing: Editing) -> None:
        self.backbone, self.prior, self.editing = backbone, prior, editing
        self.time = 0
        self.phrase: Tensor | None = None
        """m (rows, L) while sampling, and None while inverting."""
        self._weights: dict[int, Tensor] = {}
        self._attended: dict[int, Tensor] = {}
        self._notes = 0

    def g(self, query: Tensor) -> Tensor:
        """The prior on the query's grid: (rows, 1, N, 1)."""
        rows, _, count, _ = query.shape
        if count not in self._weights:
            flat = resized(self.prior, self.backbone.grid(count)).flatten(1)
            self._weights[count] = flat[:, None, :, None].to(query)
        return self._weights[count].repeat(rows // len(self.prior), 1, 1, 1)

    def note(self, attended: Tensor) -> None:
        count, self._notes = attended.shape[1], self._notes + 1
        self._attended[count] = self._attended.get(count, 0) + attended[-len(self.prior) :]

    def attention(self) -> Tensor:
        """(B, T, bands): the share of text attention on the phrase, over heads, layers, steps."""
        maps = [
            resized(total.cpu().unflatten(1, self.backbone.grid(count)), self.prior.shape[1:])
            for count, total in self._attended.items()
        ]
        return torch.stack(maps).sum(0) / self._notes

    @contextmanager
    def installed(self) -> Iterator[None]:
        layers = [
            layer
            for layer in self.backbone.layers()
            if (layer.down or self.editing.layers == "all")
            and (layer.kind == "text" or self.editing.interpolation != "none")
        ]
        before = [layer.attention.processor for layer in layers]
        try:
            for layer in layers:
                kind = AcousticModulation if layer.kind == "text" else SourceInterpolation
                layer.attention.set_processor(kind(self))
            yield
        finally:
            for layer, processor in zip(layers, before, strict=True):
                layer.attention.set_processor(processor)


class _Processor:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration

    def __call__(
        self,
        attn: Any,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor | None = None,
        attention_mask: Tensor | None = None,
    ) -> Tensor:
        context = hidden_states if encoder_hidden_states is None else encoder_hidden_states
        query, key, value = (
            each.unflatten(-1, (attn.heads, -1)).transpose(1, 2)
            for each in (attn.to_q(hidden_states), attn.to_k(context), attn.to_v(context))
        )
        mask = None if attention_mask is None else attention_mask[:, None]
        return attn.to_out[0](self.attend(query, key, value, mask).transpose(1, 2).flatten(2))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        raise NotImplementedError


class SourceInterpolation(_Processor):
    """Keeps queries and keys during inversion, and goes back to them outside the stem."""

    def __init__(self, calibration: Calibration) -> None:
        super().__init__(calibration)
        self.sources: dict[int, tuple[Tensor, Tensor]] = {}

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        state, plain = self.calibration, functional.scaled_dot_product_attention
        batch = len(state.prior)
        if state.phrase is None:
            self.sources[state.time] = query[-batch:].clone(), key[-batch:].clone()
            return plain(query, key, value)
        g, times = state.g(query), len(query) // batch
        old_query, old_key = (each.repeat(times, 1, 1, 1) for each in self.sources.pop(state.time))
        if state.editing.interpolation == "probabilities":
            return g * plain(query, key, value) + (1 - g) * plain(old_query, old_key, value)
        return interpolated(query, key, value, (old_query, old_key), g)


class AcousticModulation(_Processor):
    """Draws the stem's cells toward the tokens of the target phrase."""

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        state = self.calibration
        if state.phrase is None:
            return functional.scaled_dot_product_attention(query, key, value, mask)
        m = state.phrase[:, None, None].to(query)
        bias = state.editing.modulation * state.g(query) * m
        probabilities = modulated(query, key, bias if mask is None else bias + mask)
        state.note((probabilities.mean(1) @ m[:, 0].mT)[..., 0])
        return probabilities @ value
