"""Keeps a stream under full scale. A model can get very loud on a scene unlike its training."""

import numpy as np

from swansphere.ambisonics import Array

CEILING, RECOVERY, RAMP = 0.98, 1.12, 64
"""The highest sample; the gain's rise in a chunk, which is 1 dB; and the samples that it takes."""


class Limiter:
    """One gain for all channels, so the direction stays. It looks no further than its chunk."""

    def __init__(self) -> None:
        self.gain = 1.0

    def __call__(self, chunk: Array) -> Array:
        allowed = CEILING / np.maximum(np.abs(chunk).max(0), 1e-9)
        gain = min(1.0, RECOVERY * self.gain, float(allowed.min(initial=1)))
        ramp, self.gain = np.interp(np.arange(len(allowed)), (0, RAMP), (self.gain, gain)), gain
        return chunk * np.minimum(ramp, allowed)
