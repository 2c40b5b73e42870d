"""The built-in separator: a mask for a named instrument, for where Demucs and stems are absent."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from polyphonia.spectra import Mel, rms


class Estimator(nn.Module):
    def __init__(self, mel: Mel, labels: int, width: int) -> None:
        super().__init__()
        self.mel = mel
        self.entry, self.exit = nn.Conv1d(mel.bands, width, 1), nn.Conv1d(width, mel.bands, 1)
        self.layers = nn.ModuleList(nn.Conv1d(width, width, 3, 1, d, d) for d in (1, 2, 1, 3))
        self.asked = nn.Embedding(labels, len(self.layers) * width)
        self.own_band = nn.Parameter(torch.zeros(mel.bands, 1))

    def forward(self, mix: Tensor, labels: Tensor) -> Tensor:
        """Logits (B, T, bands) of the instrument's share of the power in mixes (B, n)."""
        heard = (self.mel.spectrogram(mix / rms(mix)) + 0.1).log().mT / 2
        x, gates = self.entry(heard), self.asked(labels)[..., None].chunk(len(self.layers), 1)
        for layer, gate in zip(self.layers, gates, strict=True):
            x = x + layer(functional.silu(x) * 2 * gate.sigmoid())
        return (self.exit(functional.silu(x)) + self.own_band * heard).mT

    def loss(self, mix: Tensor, target: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy against the true share, with loud cells counting for more."""
        own, other = self.mel.spectrogram(target, 2), self.mel.spectrogram(mix - target, 2)
        weight = (own + other + 1e-12) ** 0.25
        return functional.binary_cross_entropy_with_logits(
            self(mix, labels), own / (own + other + 1e-12), weight / weight.mean((1, 2), True)
        )
