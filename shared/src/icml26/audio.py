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
_LONGEST_OGG_PAGE = 65_307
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
            samples, rate = file.read(dtype="float32", always_2d=True), file.samplerate
            if _is_cut_off(path, file, len(samples)):
                raise UserError(f"{path}: truncated")
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not a readable sound file ({error.error_string})") from error
    if len(samples) == 0:
        raise UserError(f"{path}: holds no sound")
    if not np.isfinite(samples).all():
        raise UserError(f"{path}: holds samples that are not finite")
    return Sound(samples.mean(axis=1), rate)


def _is_cut_off(path: Path, file: soundfile.SoundFile, frames_read: int) -> bool:
    """libsndfile reads what is left of a cut-off file without complaint."""
    if file.format not in ("OGG", "MP3"):
        found = re.search(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", file.extra_info, re.M)
        return found is not None and int(found[2]) < int(found[1]) < _STREAMED_LENGTH
    with path.open("rb") as stream:
        start = stream.read(_LONGEST_OGG_PAGE)
        stream.seek(max(0, path.stat().st_size - _LONGEST_OGG_PAGE))
        end = stream.read()
    if file.format == "MP3":  # without a Xing or Info frame its length is only an estimate
        return (b"Xing" in start or b"Info" in start) and frames_read < 0.95 * file.frames
    page = end[end.rfind(b"OggS\0") :]
    if len(page) < 27 or not page[5] & 4:  # the last page must end the stream, and be whole
        return True
    return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
