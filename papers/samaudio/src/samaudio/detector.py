"""The event detector whose frame embeddings the alignment loss aims at.

As in PANNs, a convolutional network on log-mel frames learns from the labels of whole clips.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from icml26 import log
from icml26.optimisation import Schedule, adamw, take_step
from samaudio.codecs import CodecConfig, SpectralCodec
from samaudio.mixing import Mixer
from samaudio.separator import level, whole_frames

WIDTH = 96
BATCH = 32


class Detector(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.front, layers, width = SpectralCodec(CodecConfig()), [], 2 * CodecConfig().bands
        for dilation in (1, 2, 1):
            layers += [nn.Conv1d(width, WIDTH, 3, padding="same", dilation=dilation)]
            layers += [nn.BatchNorm1d(WIDTH), nn.ReLU()]  # type: ignore[list-item]
            width = WIDTH
        self.layers, self.head = nn.Sequential(*layers[:-1]), nn.Linear(WIDTH, classes)

    def embed(self, sound: Tensor, rate: int) -> Tensor:
        """(B, n) to (B, T, WIDTH), at 25 frames a second."""
        sound = whole_frames(sound / level(sound), self.front.hop_at(rate))
        return self.layers(self.front.features(self.front.encode(sound, rate)).mT).mT

    def forward(self, sound: Tensor, rate: int) -> Tensor:
        frames = self.embed(sound, rate).relu()
        return self.head(frames.mean(1) + frames.amax(1))


def train_detector(mixer: Mixer, steps: int, seed: int, device: torch.device) -> Detector:
    torch.manual_seed(seed)
    detector, schedule = Detector(len(mixer.labels)).to(device), Schedule(steps=steps, rate=5e-3)
    optimiser, rng = adamw(detector, schedule), np.random.default_rng([seed, 1])
    for step in log.track(range(steps), "event detector"):
        heard = [mixer.solo(rng) for _ in range(BATCH)]
        sound = torch.from_numpy(np.stack([samples for samples, _ in heard])).to(device)
        classes = torch.tensor([mixer.labels.index(label) for _, label in heard], device=device)
        loss = functional.cross_entropy(detector(sound, mixer.rate), classes)
        loss.backward()
        take_step(optimiser, loss.item(), step, schedule)
    return detector.eval().requires_grad_(False)
