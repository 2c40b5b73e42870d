"""Overlapping windows along the last axis, joined by linear cross-fades."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Windows(NamedTuple):
    length: int
    overlap: int

    @property
    def hop(self) -> int:
        return self.length - self.overlap

    def several(self, count: int) -> "Windows":
        """Stretches that each hold `count` of these windows."""
        return Windows(count * self.hop + self.overlap, self.overlap)

    def cut(self, blocks: Iterable[Tensor]) -> Iterator[Tensor]:
        """Blocks of any sizes to windows. The last one may be short."""
        held, given = None, False
        for block in blocks:
            held = block if held is None else torch.cat([held, block], -1)
            while held.shape[-1] >= self.length:
                yield held[..., : self.length]
                held, given = held[..., self.hop :], True
        if held is not None and held.shape[-1] > self.overlap * given:
            yield held

    def whole(self, signal: Tensor) -> Tensor:
        """(windows, ..., length), the last one padded with silence."""
        cut = self.cut([signal])
        return torch.stack([functional.pad(w, (0, self.length - w.shape[-1])) for w in cut])

    def join(self, windows: Iterable[Tensor]) -> Iterator[Tensor]:
        """The inverse of `cut`, as blocks."""
        tail = None
        for window in windows:
            if tail is not None:
                rising = (torch.arange(self.overlap).to(window) + 0.5) / self.overlap
                faded = torch.lerp(tail, window[..., : self.overlap], rising)
                window = torch.cat([faded, window[..., self.overlap :]], -1)
            yield window[..., : self.hop]
            tail = window[..., self.hop :]
        if tail is not None:
            yield tail
