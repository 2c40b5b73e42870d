"""A mix and its stems as streams of blocks, so that their length does not matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soxr
import torch
from torch import Tensor
from torch.nn import functional

from icml26 import UserError
from icml26.audio import audio_layout, audio_seconds, stream_channels
from polyphonia.stems import StemFiles

RATES = range(8_000, 192_001)
MOST_CHANNELS = 8
BLOCK_SECONDS = 5
SLACK_SECONDS = 5.0
"""A stem may outlast the mix by a reverb tail. Any longer, and it is of another cut."""


@dataclass(frozen=True)
class Mix:
    path: Path
    rate: int
    channels: int
    seconds: float

    @classmethod
    def open(cls, path: str | Path) -> Self:
        mix = cls(Path(path), *audio_layout(Path(path)), audio_seconds(Path(path)))
        if mix.rate not in RATES:
            raise UserError(f"{path}: its rate of {mix.rate:,} Hz is outside 8 to 192 kHz")
        if mix.channels > MOST_CHANNELS:
            raise UserError(
                f"{path}: {mix.channels} channels are past the limit of {MOST_CHANNELS}"
            )
        return mix

    def blocks(self, stems: StemFiles | None = None) -> Iterator[Tensor]:
        """(1, channels, n) of the mix, or (3, channels, n) of mix, target and rest."""
        groups = [self._feeds(files) for files in stems or ()]
        for block in self._read(self.path):
            if not stems:
                yield block[None]
                continue
            silence = torch.zeros_like(block)
            target, rest = (sum((f.take(block.shape[1]) for f in g), silence) for g in groups)
            yield torch.stack([block, target, rest if stems.rest else block - target])

    def excerpt(self, start: float, seconds: float, stems: StemFiles | None = None) -> Tensor:
        first, last, parts = round(start * self.rate), round((start + seconds) * self.rate), []
        for block in self.blocks(stems):
            parts.append(block[..., max(0, first) : last].clone())
            first, last = first - block.shape[-1], last - block.shape[-1]
            if last <= 0:
                break
        if not (excerpt := torch.cat(parts, -1)).numel():
            raise UserError(f"{self.path}: holds no sound from {start:g} s on")
        return excerpt

    def _feeds(self, files: Sequence[Path]) -> list["_Feed"]:
        for file in files:
            if (seconds := Mix.open(file).seconds) > self.seconds + SLACK_SECONDS:
                raise UserError(f"{file}: lasts {seconds:.0f} s, and the mix {self.seconds:.0f} s")
        return [_Feed(self._read(file)) for file in files]

    def _read(self, path: Path) -> Iterator[Tensor]:
        """At the mix's rate. A file with other channels than the mix comes as mono."""
        rate, channels = audio_layout(path)
        resampler = soxr.ResampleStream(rate, self.rate, channels)

        def shaped(block: np.ndarray, last: bool = False) -> Tensor:
            block = block if rate == self.rate else resampler.resample_chunk(block, last)
            rows = torch.from_numpy(block).T
            return rows if channels == self.channels else rows.mean(0, keepdim=True)

        yield from map(shaped, stream_channels(path, BLOCK_SECONDS))
        if rate != self.rate:
            yield shaped(np.zeros((0, channels), np.float32), last=True)


class _Feed:
    """Hands out a stream in pieces of any size, and then silence."""

    def __init__(self, blocks: Iterator[Tensor]) -> None:
        self.blocks, self.held = blocks, next(blocks)

    def take(self, count: int) -> Tensor:
        while self.held.shape[1] < count and (block := next(self.blocks, None)) is not None:
            self.held = torch.cat([self.held, block], 1)
        taken, self.held = self.held[:, :count], self.held[:, count:]
        return functional.pad(taken, (0, count - taken.shape[1]))
