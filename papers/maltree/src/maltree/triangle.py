"""The lower triangle of a distance matrix, in memory or mapped from disk."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from icml26 import log
from icml26.errors import UserError
from maltree.distances import Space

DOUBLE_PRECISION_UP_TO = 4000
LARGEST_DISTANCE = 1e15
BLOCK_ROWS = 256


@dataclass(frozen=True)
class Storage:
    """A matrix larger than `memory_gb` (default: 60% of the machine's) goes into `scratch`."""

    memory_gb: float | None = None
    scratch: Path = Path()

    def allocate(self, entries: int, dtype: type[np.floating[Any]]) -> NDArray[Any]:
        size = entries * np.dtype(dtype).itemsize
        default = 0.6 * psutil.virtual_memory().total
        if size <= (default if self.memory_gb is None else self.memory_gb * 1e9):
            return np.empty(entries, dtype)
        self.scratch.mkdir(parents=True, exist_ok=True)
        if size > (free := shutil.disk_usage(self.scratch).free):
            raise UserError(
                f"{self.scratch}: the distance matrix needs {size / 1e9:,.1f} GB and "
                f"{free / 1e9:,.1f} GB is free; choose another --scratch, or raise --memory"
            )
        log.info(f"mapping the {size / 1e9:.2f} GB distance matrix from disk")
        with tempfile.TemporaryFile(dir=self.scratch) as backing:  # the map outlives the handle
            return np.asarray(np.memmap(backing, dtype, "w+", shape=entries))


@dataclass(frozen=True)
class Triangle:
    """d(i, j) for j < i is `values[i(i−1)/2 + j]`. There is room for `capacity` ≥ `size` rows.

    Building a tree appends rows and overwrites the rest, so a triangle serves once.
    """

    size: int
    capacity: int
    values: NDArray[Any]

    @classmethod
    def of(cls, space: Space, storage: Storage | None = None) -> "Triangle":
        size = len(space)
        capacity = size + size // 16 + 2
        dtype = np.float64 if size <= DOUBLE_PRECISION_UP_TO else np.float32
        values = (storage or Storage()).allocate(capacity * (capacity - 1) // 2, dtype)
        with log.progress("distances", size) as advance:
            for start in range(0, size, BLOCK_ROWS):
                stop = min(size, start + BLOCK_ROWS)
                block = space.between(slice(start, stop), slice(stop))
                if not block.max() <= LARGEST_DISTANCE:
                    raise UserError(f"a distance is past {LARGEST_DISTANCE:g}; rescale the input")
                for row, distances in enumerate(block, start):
                    values[row * (row - 1) // 2 : row * (row + 1) // 2] = distances[:row]
                advance(stop - start)
        return cls(size, capacity, values)
