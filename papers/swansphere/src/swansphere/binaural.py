"""Ambisonics for headphones, through a spherical head (Brown and Duda, 1998).

A sphere has no outer ears, so it gives left and right, and not front, back or height.
"""

import numpy as np
from scipy import signal

from swansphere.ambisonics import YZX, Array

HEAD_SECONDS = 0.0875 / 343
"""How long sound takes over the head's radius."""
FILTER_SECONDS = 0.004
FADING_HZ = 800, 2400
"""The delays fade out here. Four channels cannot hold them, and they would blur the levels."""
SPEAKERS = np.vstack([np.eye(3), -np.eye(3)])


class Headphones:
    """Turns blocks (4, n) into blocks (2, n), left then right, 1 ms late."""

    def __init__(self, rate: int) -> None:
        taps = round(FILTER_SECONDS * rate)
        omega = 2 * np.pi * np.fft.rfftfreq(taps, 1 / rate)
        away = np.arccos(np.outer([1, -1], SPEAKERS[:, 1]))[..., None]
        shadow = 1.05 + 0.95 * np.cos(away * 180 / 150)
        delay = HEAD_SECONDS * np.where(away < np.pi / 2, -np.cos(away), away - np.pi / 2)
        corner = 0.5j * omega * HEAD_SECONDS
        phase = omega * (delay * np.interp(omega / 2 / np.pi, FADING_HZ, (1, 0)) + 0.001)
        ears = (1 + shadow * corner) / (1 + corner) * np.exp(-1j * phase)
        # Each virtual speaker listens with the max-rE pattern, 1 + √3·cos.
        feeds = np.column_stack([np.ones(len(SPEAKERS)), 3**0.5 * SPEAKERS[:, YZX]]) / len(SPEAKERS)
        self.filters = np.fft.irfft(np.einsum("esf,sc->ecf", ears, feeds), taps)
        self.past = np.zeros((4, taps - 1))

    def __call__(self, block: Array) -> Array:
        whole = np.concatenate([self.past, block], 1)
        self.past = whole[:, block.shape[1] :]
        ears = signal.fftconvolve(whole[None], self.filters, axes=-1).sum(1)
        return ears[:, self.past.shape[1] : whole.shape[1]]
