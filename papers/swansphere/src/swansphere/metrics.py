"""How far one ambisonic clip's directions are from another's, and the features for Fréchet."""

import numpy as np
from scipy import fft, signal

from swansphere.ambisonics import Array, angle_between, angles, intensity

TRACKING_SECONDS = 0.25
EMBEDDING = "mean, spread and change of 13 cepstral coefficients of W"
TRACKING = "tracking"
BANDS, COEFFICIENTS = 40, 13


def direction_errors(generated: Array, reference: Array, rate: int) -> dict[str, float]:
    """In degrees. The first three are the paper's, from one intensity vector for the whole clip.

    Those miss a source that moves the wrong way, so `tracking` is the angle in each quarter second,
    weighted by the reference's intensity.
    """
    window = round(TRACKING_SECONDS * rate)
    given, true = (intensity(each, window)[0] for each in (generated, reference))
    (azimuth, elevation), (true_azimuth, true_elevation) = angles(given.sum(0)), angles(true.sum(0))
    weights = np.linalg.norm(true, axis=1) + 1e-30
    return {
        "azimuth": float(abs((azimuth - true_azimuth + 180) % 360 - 180)),
        "elevation": float(abs(elevation - true_elevation)),
        "angle": float(angle_between(given.sum(0), true.sum(0))),
        TRACKING: float(np.average(angle_between(given, true), weights=weights)),
    }


def embed(foa: Array, rate: int) -> Array:
    """(39,), whatever the level. Nothing is learnt, and no reward uses it."""
    sound = foa[0] / max(float(foa[0].std()), 1e-9)
    sound = np.pad(sound, (0, max(0, rate // 8 - len(sound))))
    hertz, _, power = signal.spectrogram(sound, rate, "hann", rate // 16, rate // 32, detrend=False)
    mels = np.log1p(hertz / 700) / np.log1p(8000 / 700)
    bands = np.maximum(0, 1 - abs(mels * (BANDS + 1) - np.arange(1, BANDS + 1)[:, None]))
    cepstra = fft.dct(np.log(bands @ power + 1e-6), axis=0, norm="ortho")[:COEFFICIENTS]
    return np.concatenate([cepstra.mean(1), cepstra.std(1), abs(np.diff(cepstra)).mean(1)])
