"""A recording, and the analyses that tools share. Each is made once, when first asked for."""

from functools import cache, cached_property
from pathlib import Path

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

from icml26.audio import Sound, read_audio
from icml26.compiling import compile_in_turn

compile_in_turn(librosa)

RATE, FRAME, HOP, BANDS = 16_000, 2048, 256, 64
FRAMES_A_SECOND = RATE / HOP
MAX_SECONDS = 600
SILENT_DB, ACTIVE_RANGE_DB = -70.0, 30.0
PITCH_RANGE, LEAST_PERIODICITY = (55.0, 1800.0), 0.4

Floats = NDArray[np.float32]


@cache
def _filters(kind: str) -> csr_array:
    """Sparse, as a dense product leaves BLAS's threads spinning against those of torch."""
    from librosa.filters import chroma, mel  # importing compiles, so it must follow the lock

    if kind == "mel":
        return csr_array(mel(sr=RATE, n_fft=FRAME, n_mels=BANDS))
    return csr_array(chroma(sr=RATE, n_fft=FRAME, ctroct=3.5, octwidth=1.2))


class Clip:
    """Mono at 16 kHz. Frame t of every analysis is centred on sample 256·t."""

    def __init__(self, source: Path | str | Sound) -> None:
        self._source = source

    @cached_property
    def samples(self) -> Floats:
        source = self._source
        sound = source if isinstance(source, Sound) else read_audio(Path(source), MAX_SECONDS)
        return sound.resampled(RATE).samples

    @property
    def sound(self) -> Sound:
        return Sound(self.samples, RATE)

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    @cached_property
    def _padded(self) -> Floats:
        return np.pad(self.samples, (0, max(0, FRAME - len(self.samples))))

    @cached_property
    def spectrogram(self) -> Floats:
        """Magnitudes, (1025, frames)."""
        return np.abs(librosa.stft(self._padded, n_fft=FRAME, hop_length=HOP))

    @cached_property
    def log_mel(self) -> Floats:
        """Decibels below the strongest band, down to −80, (64, frames)."""
        return librosa.power_to_db(_filters("mel") @ self.spectrogram**2, ref=np.max)

    @cached_property
    def chroma(self) -> Floats:
        """The strength of each pitch class from C, (12, frames)."""
        return _filters("chroma") @ self.spectrogram

    @cached_property
    def onsets(self) -> Floats:
        """Spectral flux, (frames,)."""
        return np.maximum(np.diff(self.log_mel, prepend=self.log_mel[:, :1]), 0).mean(axis=0)

    @cached_property
    def level(self) -> Floats:
        """Decibels relative to full scale, (frames,)."""
        rms = librosa.feature.rms(y=self._padded, frame_length=2 * HOP, hop_length=HOP)[0]
        return 20 * np.log10(np.maximum(rms, 1e-6))

    @cached_property
    def active(self) -> NDArray[np.bool_]:
        """Whether each frame is within 30 dB of the loudest, and not silent."""
        return self.level > max(SILENT_DB, self.level.max() - ACTIVE_RANGE_DB)

    @cached_property
    def pitch(self) -> NDArray[np.float64]:
        """YIN's estimate as a MIDI number, or NaN where it is quiet or unsteady, (frames,)."""
        low, high = PITCH_RANGE
        hertz = librosa.yin(
            self._padded, fmin=low, fmax=high, sr=RATE, frame_length=4 * HOP, hop_length=HOP
        )
        notes = librosa.hz_to_midi(hertz)
        smooth = np.abs(np.diff(notes, prepend=np.inf, append=np.inf)) < 1
        inside = (hertz > 1.03 * low) & (hertz < 0.97 * high)
        voiced = self._periodicity(hertz) > LEAST_PERIODICITY
        return np.where(smooth[:-1] & smooth[1:] & inside & voiced & self.active, notes, np.nan)

    def _periodicity(self, hertz: NDArray[np.float64]) -> Floats:
        """Each frame's correlation with itself a period later, as YIN gives even noise a pitch."""
        windows = sliding_window_view(np.pad(self._padded, (HOP, 4 * HOP)), 2 * HOP)
        starts = HOP * np.arange(len(hertz))
        now, later = windows[starts], windows[starts + np.rint(RATE / hertz).astype(int)]
        size = np.linalg.norm(now, axis=1) * np.linalg.norm(later, axis=1)
        return np.einsum("ij,ij->i", now, later) / (size + 1e-9)


def stretches(flags: NDArray[np.bool_], gap: float = 0, shortest: float = 0) -> list[slice]:
    """Runs of true frames, joined over gaps under `gap` seconds, less the short ones."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    found: list[slice] = []
    for start, stop in edges.reshape(-1, 2).tolist():
        if found and start - found[-1].stop < gap * FRAMES_A_SECOND:
            start = found.pop().start
        found.append(slice(start, stop))
    return [each for each in found if each.stop - each.start >= shortest * FRAMES_A_SECOND]


def seconds_at(frame: float) -> float:
    return round(float(frame) / FRAMES_A_SECOND, 2)


def texture(log_mel: Floats) -> Floats:
    """Each band's level, spread and movement, whatever the gain, (3, bands)."""
    floored = np.maximum(log_mel - log_mel.max(), -60)
    movement = np.abs(np.diff(floored, prepend=floored[:, :1])).mean(axis=1)
    return np.stack([floored.mean(axis=1) / 20 + 1.5, floored.std(axis=1) / 8 - 1, movement - 1])
