"""Reads any sound file that libsndfile knows. Needs the `[audio]` extra."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from icml26.errors import UserError
from icml26.files import require_file

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au"})
MAX_BYTES = 4_000_000_000
_STREAMED_LENGTH = 0x7FFF0000  # recorders that write to a pipe declare about 2 GB or more


@dataclass(frozen=True)
class Sound:
    """Mono samples of shape (n,), `rate` to the second."""

    samples: NDArray[np.float32]
    rate: int

    def resampled(self, rate: int) -> "Sound":
        if rate == self.rate:
            return self
        return Sound(soxr.resample(self.samples, self.rate, rate), rate)


def read_audio(path: Path, max_seconds: float) -> Sound:
    """Read a file of any rate and channel count, mixed down to mono."""
    require_file(path, MAX_BYTES)
    try:
        with soundfile.SoundFile(path) as file:
            seconds = file.frames / file.samplerate
            if seconds > max_seconds:
                raise UserError(f"{path}: {seconds:,.0f} s is past the {max_seconds:g} s limit")
            # libsndfile reads what is left of a cut-off WAV file, and only notes it in its log.
            shortfall = re.search(r"^data\s*: (\d+) \(should be (\d+)\)", file.extra_info, re.M)
            if shortfall and int(shortfall[2]) < int(shortfall[1]) < _STREAMED_LENGTH:
                raise UserError(f"{path}: truncated ({shortfall[2]} of {shortfall[1]} bytes)")
            samples, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not a readable sound file ({error.error_string})") from error
    if len(samples) == 0:
        raise UserError(f"{path}: holds no sound")
    if not np.isfinite(samples).all():
        raise UserError(f"{path}: holds samples that are not finite")
    return Sound(samples.mean(axis=1), rate)
