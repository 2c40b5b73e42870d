"""An instrument classifier that scores edits where CLAP is absent.

It hears a constant-Q transform, and shares no weights with the backbone or the estimator.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from polyphonia.spectra import constant_q, rms

HOP = 1024
BELOW, ABOVE = 12, 48
"""The semitones around a pitch at which its partials are looked for."""


class Listener(nn.Module):
    def __init__(self, labels: int, width: int) -> None:
        super().__init__()
        self.partials = nn.Linear(3 * (BELOW + ABOVE + 1), width)
        self.layers = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(2))
        self.pooled = nn.Linear(2 * width, 2 * width)
        self.exit = nn.Linear(2 * width, labels)

    def features(self, sound: Tensor) -> list[Tensor]:
        """Each layer's (B, time, pitch, width) for sound (B, n) at 16 kHz."""
        heard = (constant_q(sound / rms(sound), HOP) + 0.05).log() / 2
        padded = functional.pad(heard, (BELOW, ABOVE - 24, 1, 1), value=-1.5)
        around = padded.unfold(1, 3, 1).unfold(2, BELOW + ABOVE + 1, 1).flatten(3)
        states = [functional.silu(self.partials(around))]
        for layer in self.layers:
            even = functional.pad(states[-1], (0, 0, 0, 0, 0, states[-1].shape[1] % 2))
            pairs = torch.cat([even[:, ::2], even[:, 1::2]], -1)[
                :, : max(1, states[-1].shape[1] // 2)
            ]
            states.append(functional.silu(layer(pairs)))
        return states

    def embed(self, features: list[Tensor]) -> Tensor:
        """(B, 2 × width). Averaging over time last lets a clip be of any length."""
        across = torch.cat([features[-1].amax(2), features[-1].mean(2)], -1)
        return functional.silu(self.pooled(across)).mean(1)

    def forward(self, sound: Tensor) -> Tensor:
        """The logit that each instrument is playing: (B, labels)."""
        return self.exit(self.embed(self.features(sound)))
