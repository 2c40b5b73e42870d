"""The three sources of distances between samples: vectors, TLSH digests and a given matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

from maltree.tree import Floats, Indices

Rows = Indices | slice

TLSH_PATTERN = re.compile(r"(?:T1)?([0-9A-F]{70})", re.IGNORECASE)


def unit_rows(values: NDArray[Any]) -> Floats:
    """x / ‖x‖₂ for each row; a row of zeros stays as it is."""
    values = np.asarray(values, np.float64)
    norms = np.linalg.norm(values, axis=-1, keepdims=True)
    return values / np.where(norms > 0, norms, 1)


@dataclass(frozen=True, eq=False)
class Vectors:
    """Euclidean distances between the rows of `values`, of shape (samples, features)."""

    values: Floats
    columns: Sequence[str]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices) -> "Vectors":
        return Vectors(self.values[rows], self.columns)

    def views(self) -> dict[str, list[int]]:
        """The columns by name less any trailing number: `image_0` and `image_1` are one view."""
        views: dict[str, list[int]] = {}
        for index, name in enumerate(self.columns):
            views.setdefault(re.sub(r"_?\d+$", "", name), []).append(index)
        return views

    @cached_property
    def _squares(self) -> Floats:
        return np.einsum("ij,ij->i", self.values, self.values)

    def between(self, rows: Rows, others: Rows) -> Floats:
        first, second = (np.ascontiguousarray(self.values[part]) for part in (rows, others))
        with np.errstate(over="ignore", invalid="ignore"):
            products = first @ second.T
        _products_to_distances(products, first, second, self._squares[rows], self._squares[others])
        return products


@njit(cache=True)
def _products_to_distances(
    block: Floats, first: Floats, second: Floats, first_squares: Floats, second_squares: Floats
) -> None:
    """‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b, redone directly where that cancels: duplicates must give 0."""
    for i in range(len(first)):
        for j in range(len(second)):
            scale = first_squares[i] + second_squares[j]
            square = scale - 2 * block[i, j]
            if square < 1e-6 * scale:
                square = 0.0
                for k in range(first.shape[1]):
                    square += (first[i, k] - second[j, k]) ** 2
            block[i, j] = np.sqrt(square)


@dataclass(frozen=True, eq=False)
class Digests:
    """TLSH distances (Oliver, Cheng and Chen, 2013). `values` is (samples, 35) bytes."""

    values: NDArray[np.uint8]

    @classmethod
    def parse(cls, digests: Sequence[str]) -> "Digests":
        if bad := [digest for digest in digests if not TLSH_PATTERN.fullmatch(digest)]:
            raise ValueError(f"{bad[0]!r} is not a TLSH digest")
        packed = bytes.fromhex("".join(digest[-70:] for digest in digests))
        return cls(np.frombuffer(packed, np.uint8).reshape(-1, 35).copy())

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices) -> "Digests":
        return Digests(self.values[rows])

    def between(self, rows: Rows, others: Rows) -> Floats:
        return _sum_byte_costs(self.values[rows], self.values[others], _TLSH_COSTS)


def _tlsh_costs() -> NDArray[np.int16]:
    """The cost of each pair of values of the checksum, length, quartile-ratio and body bytes."""
    byte = np.arange(256)

    def ring(values: Indices, size: int) -> Indices:
        gap = abs(values[:, None] - values)
        return np.minimum(gap, size - gap)

    length = ring(byte >> 4 | (byte & 15) << 4, 256)  # digests swap each header byte's halves
    ratios = [ring(half, 16) for half in (byte >> 4, byte & 15)]
    buckets = [abs((byte[:, None] >> shift & 3) - (byte >> shift & 3)) for shift in (0, 2, 4, 6)]
    costs = [
        byte[:, None] != byte,
        np.where(length > 1, 12 * length, length),
        sum(np.where(gap > 1, 12 * (gap - 1), gap) for gap in ratios),
        sum(np.where(gap == 3, 6, gap) for gap in buckets),
    ]
    return np.array(costs, np.int16)


_TLSH_COSTS = _tlsh_costs()


@njit(cache=True, parallel=True)
def _sum_byte_costs(
    first: NDArray[np.uint8], second: NDArray[np.uint8], costs: NDArray[np.int16]
) -> Floats:
    block = np.empty((len(first), len(second)))
    for i in prange(len(first)):
        own = np.empty((35, 256), np.int16)
        for place in range(35):
            for value in range(256):
                own[place, value] = costs[min(place, 3), first[i, place], value]
        for j in range(len(second)):
            total = 0
            for place in range(35):
                total += own[place, second[j, place]]
            block[i, j] = total
    return block


@dataclass(frozen=True, eq=False)
class Matrix:
    """Given distances: d(i, j) for j ≤ i is `values[i(i+1)/2 + j]`, and `rows` picks samples."""

    values: NDArray[Any]
    rows: Indices

    @classmethod
    def from_square(cls, square: NDArray[Any]) -> "Matrix":
        return cls(square[np.tri(len(square), dtype=bool)], np.arange(len(square)))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> "Matrix":
        return Matrix(self.values, self.rows[rows])

    def between(self, rows: Rows, others: Rows) -> Floats:
        first, second = self.rows[rows, None], self.rows[others]
        high, low = np.maximum(first, second), np.minimum(first, second)
        return self.values[high * (high + 1) // 2 + low].astype(np.float64)


Space = Vectors | Digests | Matrix
