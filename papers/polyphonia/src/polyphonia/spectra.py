"""Mel and constant-Q spectrograms, and the filter that turns an edited mel back into sound."""

import math
from functools import cache

import numpy as np
import soxr
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from icml26.settings import Settings

CQT_RATE, CQT_HOP, CQT_BINS, LOWEST_HZ = 16_000, 512, 84, 65.406


class Mel(Settings):
    """Slaney's filters. Spectrograms are (..., time, frequency), with one frame for each hop."""

    rate: PositiveInt = 16_000
    fft: PositiveInt = 2048
    hop: PositiveInt = 1024
    bands: PositiveInt = 128

    def spectrogram(self, sound: Tensor, power: int = 1) -> Tensor:
        """M|S|^power."""
        spectrum = _stft(sound, self.fft, self.hop)[..., :-1, :]
        squared = spectrum.real.square() + spectrum.imag.square()
        return (squared if power == 2 else squared ** (power / 2)) @ _filters(self).to(sound)

    def filter(self, sound: Tensor, rate: int, gain: Tensor, above: float = 1.0) -> Tensor:
        """Scale sound (B, C, n) at any rate by `gain` (B, T, bands), and keep its phase.

        What lies above the highest band is scaled by `above`.
        """
        hop = max(1, round(self.fft * rate / self.rate / 4))
        spectrum = _stft(sound, 4 * hop, hop)
        gain = torch.cat([gain, gain[:, -1:]], 1).mT
        gain = functional.interpolate(gain, spectrum.shape[-2], mode="linear", align_corners=True)
        spread = _spreading(self, rate, 4 * hop).to(sound)
        spectrum = spectrum * (gain.mT @ spread + above * (1 - spread.sum(0)))[:, None]
        window = torch.hann_window(4 * hop, device=sound.device)
        flat = spectrum.flatten(0, 1).mT
        return torch.istft(flat, 4 * hop, hop, window=window, length=sound.shape[-1]).view_as(sound)


def resample(sound: Tensor, old: int, new: int, length: int | None = None) -> Tensor:
    """Along the last axis, then cut or padded to `length`."""
    if old != new:
        columns = np.ascontiguousarray(sound.reshape(-1, sound.shape[-1]).cpu().numpy().T)
        rows = torch.from_numpy(soxr.resample(columns, old, new).T.copy())
        sound = rows.view(*sound.shape[:-1], -1).to(sound.device)
    return sound if length is None else functional.pad(sound, (0, length - sound.shape[-1]))


def rms(sound: Tensor) -> Tensor:
    """(..., 1). Silence counts as −80 dB, so that dividing by it is safe."""
    return sound.square().mean(-1, keepdim=True).sqrt().clamp(min=1e-4)


def constant_q(sound: Tensor, hop: int = CQT_HOP) -> Tensor:
    """Magnitudes (..., T, 84) of sound at 16 kHz, a semitone apart from C2 up."""
    kernels = _constant_q_kernels().to(sound)
    half = len(kernels) // 2
    frames = functional.pad(sound, (half, half)).unfold(-1, len(kernels), hop)
    return torch.hypot(*(frames @ kernels).chunk(2, -1))


def _stft(sound: Tensor, fft: int, hop: int) -> Tensor:
    window = torch.hann_window(fft, device=sound.device)
    flat = sound.reshape(-1, sound.shape[-1])
    spectrum = torch.stft(flat, fft, hop, window=window, return_complex=True).mT
    return spectrum.unflatten(0, sound.shape[:-1] or (1,))


@cache
def _filters(mel: Mel) -> Tensor:
    bank = mel_filter_bank(
        mel.fft // 2 + 1, mel.bands, 0, mel.rate / 2, mel.rate, "slaney", "slaney"
    )
    return torch.from_numpy(bank).float()


@cache
def _spreading(mel: Mel, rate: int, fft: int) -> Tensor:
    """(bands, bins): linear interpolation between the bands' centres."""
    bank = _filters(mel).numpy()
    centres = np.fft.rfftfreq(mel.fft, 1 / mel.rate) @ bank / bank.sum(0)
    hertz = np.fft.rfftfreq(fft, 1 / rate)
    weights = np.stack([np.interp(hertz, centres, row) for row in np.eye(mel.bands)])
    return torch.from_numpy(weights * (hertz <= mel.rate / 2)).float()


@cache
def _constant_q_kernels() -> Tensor:
    """(samples, 2 × 84): windowed cosines, then sines, each of about 17 periods."""
    hertz = LOWEST_HZ * 2 ** (torch.arange(CQT_BINS, dtype=torch.float64) / 12)
    lengths = CQT_RATE / hertz * (2 ** (1 / 6) + 1) / (2 ** (1 / 6) - 1)
    half = math.ceil(lengths[0] / 2)
    time = torch.arange(-half, half + 1)[:, None]
    window = torch.cos(math.pi * time / lengths).square() * (time.abs() < lengths / 2)
    phase = 2 * math.pi * hertz * time / CQT_RATE
    window = window / window.sum(0) * lengths.sqrt()
    return torch.cat([window * phase.cos(), window * phase.sin()], 1).float()
