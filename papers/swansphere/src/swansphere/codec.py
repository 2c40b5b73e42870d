"""A fixed, causal spectral codec that keeps direction.

A frame holds W's log energy in mel bands, then an intensity vector for each of a few wider zones.
A vector's length is 1 for one source and 0 in a diffuse field, as in directional audio coding.
Frame t looks at the samples from (t−1)·hop to (t+1)·hop.
"""

from functools import cache

import numpy as np
from pydantic import Field, PositiveInt
from scipy import fft

from icml26.settings import Settings
from swansphere.ambisonics import XYZ, YZX, Array

LEVEL = 0.05
"""The RMS of W that clips are brought to."""
FLOOR, CENTRE, SPREAD = 1e-6, -9.5, 3.0
"""Of a band's power density, and of its logarithm."""
VECTOR_SCALE = 2.0
LOUDEST = 4.0
"""Of a level in the latents: past anything that was encoded, and short of overflow."""


class Codec(Settings):
    rate: int = Field(default=16_000, ge=8000, le=96_000)
    hop: int = Field(default=1000, ge=32)
    bands: int = Field(default=64, ge=8)
    zones: PositiveInt = 4

    @property
    def width(self) -> int:
        return self.bands + 3 * self.zones

    def encode(self, foa: Array) -> Array:
        """(4, n) to (⌈n/hop⌉, width)."""
        padded = np.pad(foa.astype(np.float32), ((0, 0), (self.hop, -foa.shape[1] % self.hop)))
        frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * self.hop, 1)[:, :: self.hop]
        spectra = fft.rfft(frames * _window(self.hop)) / np.float32(self.hop**0.5)
        power, bands, zones = spectra.real**2 + spectra.imag**2, *_triangles(self)
        levels = (np.log(power[0] @ (bands / bands.sum(0)) + FLOOR) - CENTRE) / SPREAD
        flow = (spectra[0].conj() * spectra[XYZ]).real @ zones
        vectors = flow / ((power.sum(0) / 2 + FLOOR) @ zones)
        vectors = np.moveaxis(vectors, 0, -1).reshape(len(levels), -1)
        return np.hstack([levels, VECTOR_SCALE * vectors]).astype(np.float32)

    def decode(self, latents: Array, seed: int = 0) -> Array:
        decoder = Decoder(self, seed)
        return np.hstack([decoder(latents), decoder.flush()])

    def vectors(self, latents: Array) -> Array:
        """(..., zones, 3), no longer than 1."""
        vectors = latents[..., self.bands :].reshape(*latents.shape[:-1], -1, 3) / VECTOR_SCALE
        return vectors / np.maximum(1, np.linalg.norm(vectors, axis=-1, keepdims=True))

    def density(self, latents: Array) -> Array:
        """(..., bands): the power in each bin of a band."""
        levels = np.minimum(latents[..., : self.bands], LOUDEST)
        return np.maximum(np.exp(levels * SPREAD + CENTRE) - FLOOR, 0)

    def intensity(self, latents: Array) -> Array:
        """(..., 3): each frame's, over all zones."""
        bands, zones = _triangles(self)
        powers = self.density(latents) @ (bands.T @ zones)
        return (powers[..., None] * self.vectors(latents)).sum(-2)

    def rotate(self, latents: Array, rotations: Array) -> Array:
        """Latents (B, T, width) and rotations (B, 3, 3): the same as rotating the sound first."""
        vectors = latents[..., self.bands :].reshape(len(latents), -1, 3) @ rotations.swapaxes(1, 2)
        turned = vectors.reshape(*latents.shape[:2], -1).astype(latents.dtype)
        return np.concatenate([latents[..., : self.bands], turned], -1)


class Decoder:
    """Shapes noise, frame by frame. What it has returned is final, and lags by one hop."""

    def __init__(self, codec: Codec, seed: int = 0) -> None:
        self.codec, self.rng = codec, np.random.default_rng(seed)
        self.tail: Array | None = None

    def __call__(self, latents: Array) -> Array:
        """W = a·n₀ and V = a·(u·n₀ + √((1−|u|²)/3)·n), whose intensity over energy is u."""
        hop, (bands, zones) = self.codec.hop, _triangles(self.codec)
        size = np.sqrt(2 * hop * self.codec.density(latents) @ bands.T)[:, None]
        u = (zones @ self.codec.vectors(latents)).swapaxes(1, 2)[:, YZX]
        phase = 2 * np.pi * self.rng.random((len(latents), 4, hop + 1), np.float32)
        noise = np.cos(phase) + 1j * np.sin(phase)
        diffuse = np.sqrt(np.maximum(1 - np.square(u).sum(1, keepdims=True), 0) / 3)
        spectra = np.concatenate([noise[:, :1], u * noise[:, :1] + diffuse * noise[:, 1:]], 1)
        frames = fft.irfft(size * spectra) * _window(hop)
        rising, falling = np.hstack([*frames[..., :hop]]), np.hstack([*frames[..., hop:]])
        falling = falling if self.tail is None else np.hstack([self.tail, falling])
        done, self.tail = falling[:, :-hop], falling[:, -hop:]
        return (done + rising[:, rising.shape[1] - done.shape[1] :]).astype(np.float32)

    def flush(self) -> Array:
        """The last hop, which fades out."""
        return np.zeros((4, 0), np.float32) if self.tail is None else self.tail.astype(np.float32)


def levelled(foa: Array) -> Array:
    """One gain for all four channels, since separate ones would bend the direction."""
    return foa * np.float32(LEVEL / max(float(foa[0].std()), 1e-6))


@cache
def _window(hop: int) -> Array:
    return np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)


@cache
def _triangles(codec: Codec) -> tuple[Array, Array]:
    """(bins, bands) and (bins, zones), evenly spaced in mels. Each bin's weights sum to 1."""
    mels = np.log1p(np.fft.rfftfreq(2 * codec.hop, 1 / codec.rate) / 700)

    def bank(count: int) -> Array:
        centres = (np.arange(count) + 0.5) / count * mels[-1]
        weights = np.stack([np.interp(mels, centres, row) for row in np.eye(count)], 1)
        return (weights + 1e-12).astype(np.float32)

    return bank(codec.bands), bank(codec.zones)
