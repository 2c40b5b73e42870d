"""From a sound file to the stretches of speech that an encoder hears."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from icml26.audio import read_audio

Samples = NDArray[np.float32]

RATE = 16_000
WINDOW_SECONDS = 30
MAX_SECONDS = 4 * 3600

FRAME = 512  # 32 ms
SPEECH_BAND_HZ = (200, 4000)
QUIETEST_SPEECH_DB = -70.0
RISE_DB = 9.0
SPEECH_RANGE_DB = 30.0
FEWEST_LOUD_FRAMES = 4


def read_speech(path: Path) -> list[Samples]:
    """The file's windows that hold speech, as 16 kHz mono. Silence gives an empty list."""
    samples = read_audio(path, MAX_SECONDS).resampled(RATE).samples
    windows = split_into_windows(samples)
    return [without_long_silences(window) for window in windows if has_speech(window)]


def without_long_silences(samples: Samples) -> Samples:
    """Keep what lies within a second of audible sound: pooled silence would change the language."""
    levels = _levels(samples)
    # Both tests must fail, so that neither a soft voice nor speech in noise is cut.
    audible = levels > min(_loud_level(levels), levels.max() - SPEECH_RANGE_DB)
    reach = RATE // FRAME
    near = np.convolve(audible, np.ones(2 * reach + 1))[reach:-reach] > 0
    return samples[np.repeat(np.append(near, near[-1]), FRAME)[: len(samples)]]


def split_into_windows(samples: Samples) -> list[Samples]:
    """Pieces of at most 30 s, each cut at the quietest moment of its last third."""
    longest, windows = WINDOW_SECONDS * RATE, []
    while len(samples) > longest:
        earliest = 2 * longest // 3
        cut = earliest + FRAME * int(_levels(samples[earliest:longest]).argmin()) + FRAME // 2
        windows.append(samples[:cut])
        samples = samples[cut:]
    return [*windows, samples]


def has_speech(samples: Samples) -> bool:
    """Whether the level in the speech band rises and falls, as syllables make it do.

    Silence, hiss, hum, a steady tone and a click do not pass. Music does.
    """
    levels = _levels(samples)
    return int(np.sum(levels > _loud_level(levels))) >= FEWEST_LOUD_FRAMES


def _loud_level(levels: NDArray[np.float64]) -> float:
    # Digital silence around a steady noise must not count as that noise's rise and fall.
    sounding = levels[levels > QUIETEST_SPEECH_DB - RISE_DB]
    if len(sounding) < FEWEST_LOUD_FRAMES:
        return np.inf
    return max(QUIETEST_SPEECH_DB, float(np.percentile(sounding, 10)) + RISE_DB)


def _levels(samples: Samples) -> NDArray[np.float64]:
    """Each frame's power in the speech band, in dB below full scale."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    taper, hertz = np.hanning(FRAME), np.fft.rfftfreq(FRAME, 1 / RATE)
    band = np.fft.rfft(frames * taper)[
        :, (hertz >= SPEECH_BAND_HZ[0]) & (hertz <= SPEECH_BAND_HZ[1])
    ]
    return 10 * np.log10(2 * np.sum(np.abs(band) ** 2, axis=1) / (FRAME * taper @ taper) + 1e-20)
