"""Transformer blocks with rotary positions, text cross-attention and a sliding KV cache."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Words(NamedTuple):
    states: Tensor
    """(B, L, width)."""
    real: Tensor
    """(B, L)."""


@dataclass
class Cache:
    """One layer's keys and values (B, heads, at most `window`, d), and those of the text."""

    window: int
    position: int = 0
    past: tuple[Tensor, Tensor] | None = None
    text: tuple[Tensor, ...] | None = None

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if self.past:
            key, value = torch.cat([self.past[0], key], 2), torch.cat([self.past[1], value], 2)
        self.past = key[:, :, -self.window :], value[:, :, -self.window :]
        self.position += 1
        return self.past


def rotary(x: Tensor, first: int) -> Tensor:
    """Turns (..., N, d) by position. The angles are exact however long a stream has run."""
    half = x.shape[-1] // 2
    rates = 100.0 ** -torch.linspace(0, 1, half, dtype=torch.float64)
    angles = torch.outer(torch.arange(first, first + x.shape[-2]), rates)
    cos, sin, (a, b) = angles.cos().float().to(x), angles.sin().float().to(x), x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


def sinusoids(time: Tensor, width: int) -> Tensor:
    """Flow times (...,) to (..., width)."""
    angles = time[..., None] * 200.0 ** torch.linspace(0, 1, width // 2, device=time.device)
    return torch.cat([angles.cos(), angles.sin()], -1)


class Block(nn.Module):
    """`timed` blocks are a DiT's: a condition scales, shifts and gates them."""

    def __init__(
        self, width: int, heads: int, reads: bool = False, timed: bool = False, turns: bool = True
    ) -> None:
        super().__init__()
        self.heads, self.turns = heads, turns
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        if reads:
            self.ask, self.told = nn.Linear(width, width), nn.Linear(width, width)
            self.text = nn.Linear(width, 2 * width)
        if timed:
            self.timing = nn.Linear(width, 6 * width)
            for weight in self.timing.parameters():
                nn.init.zeros_(weight)

    def forward(
        self,
        x: Tensor,
        condition: Tensor | None = None,
        words: Words | None = None,
        mask: Tensor | None = None,
        cache: Cache | None = None,
    ) -> Tensor:
        """x is (B, N, width). With a cache, N is 1."""
        knobs = None if condition is None else self.timing(condition)[:, None].chunk(6, -1)

        def normed(x: Tensor, at: int) -> Tensor:
            x = functional.layer_norm(x, x.shape[-1:])
            return torch.addcmul(knobs[at], x, 1 + knobs[at + 1]) if knobs else x

        def added(x: Tensor, change: Tensor, at: int) -> Tensor:
            return torch.addcmul(x, change, 1 + knobs[at]) if knobs else x + change

        query, key, value = self._split(self.qkv(normed(x, 0)), 3)
        if self.turns:
            query, key = rotary(torch.stack([query, key]), cache.position if cache else 0)
        if cache:
            key, value = cache.extend(key, value)
        x = added(x, self.out(_attend(query, key, value, mask)), 2)
        if words:
            read = (cache and cache.text) or self._split(self.text(words.states), 2)
            if cache:
                cache.text = read
            (query,) = self._split(self.ask(functional.layer_norm(x, x.shape[-1:])), 1)
            x = x + self.told(_attend(query, read[0], read[1], words.real[:, None, None]))
        return added(x, self.narrow(functional.silu(self.widen(normed(x, 3)))), 5)

    def _split(self, x: Tensor, parts: int) -> tuple[Tensor, ...]:
        return x.unflatten(-1, (parts, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, mask)
    return mixed.transpose(1, 2).flatten(2)
