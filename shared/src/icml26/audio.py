"""Reads any sound file that libsndfile knows. Needs the `[audio]` extra."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from icml26.errors import UserError
from icml26.files import require_file

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au"})
MAX_BYTES = 4_000_000_000
_LONGEST_OGG_PAGE = 65_307
_MP3_LEAD = 8192  # an MP3 frame draws on the ones before it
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
    with _opened(path) as file:
        seconds = file.frames / file.samplerate
        if seconds > max_seconds:
            raise UserError(f"{path}: {seconds:,.0f} s is past the {max_seconds:g} s limit")
        samples = _mono(path, file, -1)
        _check_whole(path, file, len(samples))
        return Sound(samples, file.samplerate)


def encoded(sound: Sound, container: str = "WAV") -> bytes:
    """A 16-bit WAV or FLAC file."""
    stream = io.BytesIO()
    soundfile.write(stream, np.clip(sound.samples, -1, 1), sound.rate, "PCM_16", format=container)
    return stream.getvalue()


def audio_seconds(path: Path) -> float:
    """The length that the header gives. Damage further in shows only when that part is read."""
    with _opened(path) as file:
        _check_whole(path, file, file.frames)
        return file.frames / file.samplerate


def read_span(path: Path, start: float, seconds: float) -> Sound:
    """A part of a file of any length."""
    with _opened(path) as file:
        first = min(round(start * file.samplerate), file.frames)
        lead = min(first, _MP3_LEAD if file.format == "MP3" else 0)
        file.seek(first - lead)
        samples = _mono(path, file, lead + round(seconds * file.samplerate))[lead:]
        if len(samples) == 0:
            raise UserError(f"{path}: holds no sound from {start:.0f} s on")
        return Sound(samples, file.samplerate)


def audio_layout(path: Path) -> tuple[int, int]:
    """The rate and the number of channels."""
    with _opened(path) as file:
        return file.samplerate, file.channels


def stream_channels(path: Path, seconds: int = 30) -> Iterator[NDArray[np.float32]]:
    """A file of any length, in blocks (n, channels). One that is cut off fails at its end."""
    with _opened(path, _Forwards) as file:
        total = 0
        while len(block := _finite(path, file, seconds * file.samplerate)):
            total += len(block)
            yield block
        _check_whole(path, file, total)


class _Forwards(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or else soundfile seeks after each read, and the MP3 decoder drops its state."""
        return False


@contextmanager
def _opened(path: Path, kind: Any = soundfile.SoundFile) -> Iterator[soundfile.SoundFile]:
    require_file(path, MAX_BYTES)
    try:
        # As bytes, since a name need not be valid in the locale's encoding.
        with kind(path if os.name == "nt" else os.fsencode(path)) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not a readable sound file ({error.error_string})") from error


def _mono(path: Path, file: soundfile.SoundFile, frames: int) -> NDArray[np.float32]:
    return _finite(path, file, frames).mean(axis=1)


def _finite(path: Path, file: soundfile.SoundFile, frames: int) -> NDArray[np.float32]:
    samples = file.read(frames, dtype="float32", always_2d=True)
    if not np.isfinite(samples).all():
        raise UserError(f"{path}: holds samples that are not finite")
    return samples


def _check_whole(path: Path, file: soundfile.SoundFile, frames_read: int) -> None:
    if _is_cut_off(path, file, frames_read):
        raise UserError(f"{path}: truncated")
    if frames_read == 0:
        raise UserError(f"{path}: holds no sound")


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
