"""First-order ambisonics as AmbiX: (..., 4, n) in the order W, Y, Z, X, with SN3D gains.

A direction is a unit vector (x, y, z): ahead, to the left, up. Azimuth grows to the left.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swansphere.names import Format

Array = NDArray[Any]
XYZ, YZX = [3, 1, 2], [1, 2, 0]
"""The channels that hold x, y and z; and the axes in the channels' order."""


def direction(azimuth: ArrayLike, elevation: ArrayLike) -> Array:
    """From degrees to (..., 3)."""
    theta, phi = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.cos(theta) * np.cos(phi), np.sin(theta) * np.cos(phi), np.sin(phi)], -1)


def angles(vectors: Array) -> tuple[Array, Array]:
    """Azimuth and elevation in degrees, of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def angle_between(first: Array, second: Array) -> Array:
    """Along the great circle, in degrees. A zero vector has no direction, and scores chance: 90."""
    sine, cosine = np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(-1)
    return np.where((sine == 0) & (cosine == 0), 90, np.degrees(np.arctan2(sine, cosine)))


def encode(sound: Array, directions: Array) -> Array:
    """s·(1, y, z, x), from (n,) and a direction that is fixed (3,) or moves (n, 3)."""
    return np.vstack([sound, sound * np.atleast_2d(directions).T[YZX]])


def rotate(foa: Array, rotation: Array) -> Array:
    """Move every source at d to R·d."""
    return np.concatenate([foa[..., :1, :], (rotation @ foa[..., XYZ, :])[..., YZX, :]], -2)


def to_ambix(channels: Array, format: Format) -> Array:
    """From (4 or more, n). Higher orders are dropped."""
    if format == Format.fuma:
        return channels[[0, 2, 3, 1]] * np.array([[2**0.5], [1], [1], [1]], np.float32)
    return np.vstack([channels[0], channels[1:4] / (3**0.5 if format == Format.n3d else 1)])


def intensity(foa: Array, window: int) -> tuple[Array, Array]:
    """I = mean(W·[X, Y, Z]) as (windows, 3), and the energy mean(W² + X² + Y² + Z²)/2.

    |I| equals the energy for one source, and is 0 in a diffuse field.
    """
    padded = np.pad(foa, ((0, 0), (0, -foa.shape[1] % window))).reshape(4, -1, window)
    vectors = np.einsum("wn,cwn->wc", padded[0], padded[XYZ], dtype=float) / window
    return vectors, np.einsum("cwn,cwn->w", padded, padded, dtype=float) / window / 2
