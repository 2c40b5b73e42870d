"""The names of notes, and the key of a piece of music."""

import numpy as np
from numpy.typing import NDArray

NOTES = ("C", "C sharp", "D", "E flat", "E", "F", "F sharp", "G", "A flat", "A", "B flat", "B")
# Krumhansl and Kessler's ratings of how well each degree fits a key.
KEY_PROFILES = {
    "major": (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    "minor": (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
}


def best_key(chroma: NDArray[np.float32]) -> tuple[str, float]:
    """The key whose profile correlates best with the energy of the twelve pitch classes."""
    if not np.ptp(chroma):
        return "no key", 0.0
    fits = {
        f"{note} {mode}": float(np.corrcoef(chroma, np.roll(profile, tonic))[0, 1])
        for mode, profile in KEY_PROFILES.items()
        for tonic, note in enumerate(NOTES)
    }
    return max(fits.items(), key=lambda item: item[1])
