"""A small U-Net of attention blocks over a spectrogram's time–frequency patches."""

from itertools import pairwise
from typing import Self

import torch
from diffusers.models.attention_processor import Attention
from diffusers.models.embeddings import get_timestep_embedding
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from icml26.settings import Settings

PATCH_FRAMES, PATCH_BANDS = 4, 8
MERGE = 4
"""How many bands of one level make a band of the next."""
CONDITION_WIDTH = 64


class Sizes(Settings):
    widths: tuple[PositiveInt, ...] = Field(default=(64, 128, 256), min_length=2)
    """Of each level. The last is the middle of the U."""
    depth: PositiveInt = 1
    middle_depth: PositiveInt = 2
    head_width: PositiveInt = 32

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if any(width % self.head_width for width in self.widths):
            raise ValueError("head_width must divide every width")
        return self


class Block(nn.Module):
    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        heads = {"heads": width // head_width, "dim_head": head_width}
        self.self_attention = Attention(width, **heads)
        self.text_attention = Attention(width, CONDITION_WIDTH, **heads)
        self.widen, self.narrow = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)
        self.timing = nn.Linear(CONDITION_WIDTH, 2 * width)
        # Equal at first, so that a cell starts by attending to those like it, and near it.
        with torch.no_grad():
            self.self_attention.to_k.weight.copy_(self.self_attention.to_q.weight.mul_(1.5))
        for weight in (*self.timing.parameters(), self.narrow.weight):
            nn.init.zeros_(weight)

    def forward(self, x: Tensor, time: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        """x is (B, T, F, width)."""
        shape = x.shape
        scale, shift = self.timing(time)[:, None].chunk(2, -1)
        x = x.flatten(1, 2)
        x = x + self.self_attention(functional.layer_norm(x, shape[-1:]))
        x = x + self.text_attention(functional.layer_norm(x, shape[-1:]), text, mask)
        inner = self.widen(torch.addcmul(shift, functional.layer_norm(x, shape[-1:]), 1 + scale))
        return (x + self.narrow(functional.silu(inner))).view(shape)


class Denoiser(nn.Module):
    """Predicts v = √ᾱ·ε − √(1−ᾱ)·x. Words reach it only through text attention."""

    def __init__(self, sizes: Sizes, frames: int, bands: int, words: int) -> None:
        super().__init__()
        widths, patch = sizes.widths, PATCH_FRAMES * PATCH_BANDS

        def level(width: int, depth: int) -> nn.ModuleList:
            return nn.ModuleList(Block(width, sizes.head_width) for _ in range(depth))

        self.words = nn.Embedding(words, CONDITION_WIDTH)
        self.timing = nn.Sequential(nn.Linear(CONDITION_WIDTH, CONDITION_WIDTH), nn.SiLU())
        self.entry, self.exit = nn.Linear(patch, widths[0]), nn.Linear(widths[0], patch)
        self.entry_timing = nn.Linear(CONDITION_WIDTH, widths[0])
        self.moment = nn.Parameter(0.2 * torch.randn(frames // PATCH_FRAMES, 1, widths[0]))
        self.position = nn.Parameter(0.5 * torch.randn(bands // PATCH_BANDS, widths[0]))
        self.down = nn.ModuleList(level(width, sizes.depth) for width in widths[:-1])
        self.merges = nn.ModuleList(nn.Linear(MERGE * a, b) for a, b in pairwise(widths))
        self.middle = level(widths[-1], sizes.middle_depth)
        self.splits = nn.ModuleList(nn.Linear(b, MERGE * a) for a, b in pairwise(widths))
        self.up = nn.ModuleList(level(width, sizes.depth) for width in widths[:-1])
        nn.init.zeros_(self.exit.weight)

    def forward(self, z: Tensor, times: Tensor, text: Tensor, real: Tensor) -> Tensor:
        """z (B, T, bands), times (B,), word vectors (B, L, D), and which are real (B, L)."""
        time = self.timing(get_timestep_embedding(times, CONDITION_WIDTH).to(z))
        mask = ((~real) * -1e4).to(z)[:, None]

        def through(level: nn.Module, x: Tensor) -> Tensor:
            for block in level.children():
                x = block(x, time, text, mask)
            return x

        patches = z.unflatten(2, (-1, PATCH_BANDS)).unflatten(1, (-1, PATCH_FRAMES)).transpose(2, 3)
        x = (
            self.entry(patches.flatten(3))
            + self.moment
            + self.position
            + self.entry_timing(time)[:, None, None]
        )
        skips = []
        for level, merge in zip(self.down, self.merges, strict=True):
            skips.append(through(level, x))
            x = merge(skips[-1].unflatten(2, (-1, MERGE)).flatten(3))
        x = through(self.middle, x)
        for level, split in zip(self.up[::-1], self.splits[::-1], strict=True):
            x = through(level, skips.pop() + split(x).unflatten(3, (MERGE, -1)).flatten(2, 3))
        return self.exit(x).view(patches.shape).transpose(2, 3).reshape(z.shape)
