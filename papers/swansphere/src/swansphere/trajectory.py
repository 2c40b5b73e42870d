"""The path of the dominant source, from intensity vectors."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from swansphere.ambisonics import Array, intensity

WINDOW_SECONDS, SMOOTHING_SECONDS = 0.1, 0.15
QUIET, DIFFUSE = 10 ** (-25 / 10), 0.3
"""A window counts if it is within 25 dB of the loudest, and its directness is over 0.3."""


class Trajectory(NamedTuple):
    times: Array
    directions: Array
    """(windows, 3)."""
    directness: Array
    """|I| over the energy: 1 for a lone source, and 0 in a diffuse field."""
    energy: Array

    @property
    def active(self) -> Array:
        return (self.energy > QUIET * self.energy.max()) & (self.directness > DIFFUSE)


def track(blocks: Iterable[Array], rate: int) -> Trajectory:
    """Smoothing the vectors, and not the angles, is safe across the seam and the poles."""
    window, held, parts = round(WINDOW_SECONDS * rate), np.zeros((4, 0), np.float32), []
    for block in blocks:
        held = np.hstack([held, block])
        whole = held.shape[1] // window * window
        parts.append(intensity(held[:, :whole], window))
        held = held[:, whole:]
    raw, energy = map(np.concatenate, zip(*parts, intensity(held, window), strict=True))
    vectors, smooth = (
        gaussian_filter1d(each, SMOOTHING_SECONDS / WINDOW_SECONDS, 0) for each in (raw, energy)
    )
    lengths, times = np.linalg.norm(vectors, axis=1), (np.arange(len(raw)) + 0.5) * WINDOW_SECONDS
    directions = vectors / np.maximum(lengths, 1e-30)[:, None]
    return Trajectory(times, directions, lengths / np.maximum(smooth, 1e-30), energy)
