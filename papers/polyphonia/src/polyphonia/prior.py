"""The acoustic prior: how much of each cell of the spectrogram belongs to the stem."""

from torch import Tensor
from torch.nn import functional

from polyphonia.spectra import Mel


def acoustic_prior(mel: Mel, target: Tensor, rest: Tensor) -> Tensor:
    """G = √(M|S_target|² / (M|S_target|² + M|S_rest|²)), from (B, n) to (B, T, bands)."""
    own, other = mel.spectrogram(target, 2), mel.spectrogram(rest, 2)
    return (own / (own + other + 1e-10)).sqrt()


def loudness_prior(mel: Mel, target: Tensor) -> Tensor:
    """The paper's ablation: the stem's magnitude over its peak, blind to the rest."""
    own = mel.spectrogram(target, 2).sqrt()
    return own / own.amax((1, 2), keepdim=True).clamp(min=1e-5)


def resized(picture: Tensor, size: tuple[int, ...]) -> Tensor:
    """(B, T, F) to another grid. Without antialiasing, a coarse grid would skip most partials."""
    return functional.interpolate(picture[:, None], size, mode="bilinear", antialias=True)[:, 0]
