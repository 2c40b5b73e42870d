"""Simulated scenes: a coloured ball that sounds, swells with its loudness, and moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swansphere import ambisonics, panorama
from swansphere.ambisonics import Array
from swansphere.codec import LEVEL, levelled
from swansphere.sounds import Sound

STILL, SPEEDS = 0.3, (10, 35)
"""The share of sources that stay, and the others' degrees a second."""
RADII = 10, 24
"""In degrees, from 30 dB under the sound's peak to the peak."""
AMBIENCE_DB, QUIETER_DB = -35, -9
MOST_DISTRACTORS = 2


class Path(NamedTuple):
    """Along a great circle."""

    start: Array
    heading: Array
    speed: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Path":
        """Uniform over the sphere, so the seam and the poles get their share."""
        start, heading, _ = np.linalg.qr(rng.normal(size=(3, 3)))[0].T * rng.choice([-1, 1], (3, 1))
        return cls(start, heading, rng.uniform(*SPEEDS) * (rng.random() > STILL))

    def at(self, seconds: Array) -> Array:
        turned = np.radians(self.speed * seconds, dtype=np.float32)[:, None]
        return np.cos(turned) * np.float32(self.start) + np.sin(turned) * np.float32(self.heading)


class Source(NamedTuple):
    sound: Sound
    path: Path
    samples: Array
    """The stretch of the sound that the scene holds."""


class Scene(NamedTuple):
    frames: Array
    """(T, rows, 2·rows, 3), as bytes."""
    foa: Array
    sources: list[Source]
    """The loudest is first."""


@dataclass(frozen=True)
class Simulator:
    sounds: Sequence[Sound]
    rate: int
    frame_rate: float
    rows: int
    backdrop: Array | None = None
    known: Sequence[str] = ()
    """The labels that share out the colours, if the sounds lack some of them."""

    @cached_property
    def labels(self) -> list[str]:
        return sorted({*self.known, *(sound.label for sound in self.sounds)})

    def draw(self, rng: np.random.Generator, seconds: float, sources: int = 1) -> Scene:
        """Black or white balls move too, and make no sound."""
        count, length = round(seconds * self.frame_rate), round(seconds * self.rate)
        shown, heard = (np.arange(count) + 0.5) / self.frame_rate, np.arange(length) / self.rate
        frames = np.repeat(self._backdrop(rng)[None], count, 0)
        for _ in range(rng.integers(MOST_DISTRACTORS + 1)):
            grey = np.full(3, rng.choice([0.05, 0.95]), np.float32)
            panorama.paint(frames, Path.draw(rng).at(shown), rng.uniform(*RADII, count), grey)
        foa = rng.standard_normal((4, length), np.float32) * LEVEL * 10 ** (AMBIENCE_DB / 20)
        foa[1:] /= 3**0.5
        placed = []
        for index in range(sources):
            sound, path = self.sounds[int(rng.integers(len(self.sounds)))], Path.draw(rng)
            # A short sound is looped, and the loudest moment is always inside the scene.
            first = np.abs(sound.samples).argmax() - rng.integers(length)
            samples = sound.samples[(first + np.arange(length)) % len(sound.samples)]
            gain = 10 ** (QUIETER_DB * bool(index) / 20)
            foa += gain * levelled(ambisonics.encode(samples, path.at(heard)))
            colour = panorama.colour_of(self.labels.index(sound.label), len(self.labels))
            panorama.paint(frames, path.at(shown), _radii(samples, count), colour)
            placed.append(Source(sound, path, samples))
        return Scene((255 * frames).astype(np.uint8), foa, placed)

    def _backdrop(self, rng: np.random.Generator) -> Array:
        if self.backdrop is None:
            return panorama.painted_backdrop(rng, self.rows)
        return np.roll(self.backdrop, rng.integers(2 * self.rows), 1) * np.float32(
            rng.uniform(0.6, 1)
        )


def _radii(samples: Array, count: int) -> Array:
    powers = np.array([part @ part / len(part) for part in np.array_split(samples, count)]) + 1e-12
    return np.interp(10 * np.log10(powers / powers.max()), (-30, 0), RADII)
