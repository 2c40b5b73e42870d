"""Batches of sentences of one length, which need no padding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

BATCH_TOKENS = {"cpu": 1536}  # a CPU is fastest while a batch stays in its cache
ACCELERATOR_BATCH_TOKENS = 32_768


def equal_length_batches(
    rows: Sequence[Sequence[int]], device: str
) -> Iterator[tuple[list[int], Tensor]]:
    """Yield the positions of some rows, and their ids as a (batch, length) tensor."""
    by_length = defaultdict(list)
    for position, row in enumerate(rows):
        by_length[len(row)].append(position)
    for length, positions in by_length.items():
        size = max(1, BATCH_TOKENS.get(device, ACCELERATOR_BATCH_TOKENS) // length)
        for start in range(0, len(positions), size):
            chosen = positions[start : start + size]
            yield chosen, torch.tensor([rows[position] for position in chosen], device=device)
