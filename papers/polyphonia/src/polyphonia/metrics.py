"""The paper's measures of an edit, given an encoder's features, and one that needs true stems."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polyphonia.spectra import Mel, constant_q

FINE = Mel(fft=2048, hop=512, bands=256)
DOMINANCE, DEPTH = 10.0, 1e-4
"""Of power: the background is 10 dB above the part, and within 40 dB of its own peak."""


def cqt1_pcc(source: Tensor, edited: Tensor) -> float:
    """Pearson's r between the strongest constant-Q bins, frame by frame, of two (n,) at 16 kHz.

    It is undefined for one held note, which scores 1 if it stays and 0 if it moves.
    """
    tops = constant_q(torch.stack([source, edited])).argmax(-1).numpy()
    if not np.ptp(tops, axis=1).all():
        return float(np.array_equal(*tops))
    return float(np.corrcoef(tops)[0, 1])


def lpaps(source: Sequence[Tensor], edited: Sequence[Tensor]) -> float:
    """Σ over layers of the mean squared distance of unit feature vectors, each (..., channels)."""
    differences = (
        functional.normalize(old, dim=-1) - functional.normalize(new, dim=-1)
        for old, new in zip(source, edited, strict=True)
    )
    return sum(float(each.square().sum(-1).mean()) for each in differences)


def balance(alignment: Mapping[str, float], kept: Mapping[str, float]) -> dict[str, float]:
    """ASB with −LPAPS as `kept`, and AMB with CQT1-PCC: the harmonic mean after min–max scaling.

    A method's score depends on which others are compared.
    """

    def scaled(scores: Mapping[str, float]) -> dict[str, float]:
        low, high = min(scores.values()), max(scores.values())
        return {name: (x - low) / (high - low) if high > low else 1.0 for name, x in scores.items()}

    a, b = scaled(alignment), scaled(kept)
    return {name: 2 * a[name] * b[name] / ((a[name] + b[name]) or 1) for name in a}


def background_change(edited: Tensor, background: Tensor, old: Tensor, new: Tensor) -> float:
    """The mean error in dB, against the right edit, where neither old nor new part is heard.

    All four are (n,) at 16 kHz. Each cell's error is capped at 20 dB.
    """
    sounds = torch.stack([edited, background + new, background, old, new])
    given, right, rest, *parts = FINE.spectrogram(sounds, 2) + 1e-12
    alone = (rest > DOMINANCE * torch.maximum(*parts)) & (rest > DEPTH * rest.max())
    errors = (10 * (given / right).log10()).abs().clamp(max=20)
    return float(errors[alone].sum() / alone.sum().clamp(min=1))


def spectral_error(edited: Tensor, right: Tensor) -> float:
    """The RMS difference in dB of two (n,), with a floor 50 dB under the right one's peak."""
    powers = FINE.spectrogram(torch.stack([edited, right]), 2)
    given, wanted = 10 * (powers + 1e-5 * powers[1].max() + 1e-12).log10()
    return float((given - wanted).square().mean().sqrt())
