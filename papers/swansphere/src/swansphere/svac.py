"""Spatial video–audio contrastive learning: embeddings that agree on what, when and where."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn
from torch.nn import functional

from icml26 import UserError
from icml26.hub import HubModel
from swansphere.ambisonics import Array
from swansphere.codec import Codec
from swansphere.design import LEARNT, PATCH, Design
from swansphere.panorama import pixel_directions

Negative = Literal["shifted audio", "rotated audio", "rotated video"]
"""Beside the other clips of the batch, which always count."""
NEGATIVES: tuple[Negative, ...] = ("shifted audio", "rotated audio", "rotated video")
TEMPERATURE = 0.07
CHANNELS, HEADS = 32, 4
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def frozen_eyes(name: str) -> Any:
    """A ResNet or another convolutional image model of transformers."""
    from transformers import AutoModel

    network = HubModel.parse(name).load_weights(AutoModel, dtype="float32")
    if network.main_input_name != "pixel_values" or not hasattr(network.config, "hidden_sizes"):
        raise UserError(f"{name}: not a convolutional image model")
    return network.eval().requires_grad_(False)


class VideoEncoder(nn.Module):
    """Each head attends over the sphere, and reports what it finds and in which direction."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.pretrained = None if design.image_encoder == LEARNT else design.image_encoder
        if self.pretrained:
            first = nn.Conv2d(frozen_eyes(self.pretrained).config.hidden_sizes[-1], CHANNELS, 1)
        else:
            first = nn.Conv2d(3, CHANNELS, 2, 2)
        self.first, self.second = first, nn.Conv2d(CHANNELS, CHANNELS, 4, 2, (1, 0))
        self.where = nn.Linear(CHANNELS, HEADS)
        self.project = _mlp(HEADS * (CHANNELS + 3), design.embedding)

    def forward(self, frames: Tensor) -> Tensor:
        """Bytes (B, T, rows, columns, 3) to unit vectors (B, T, embedding), each frame alone."""
        pixels = frames.flatten(0, 1) / 255
        pixels = (pixels - pixels.new_tensor(IMAGENET_MEAN)) / pixels.new_tensor(IMAGENET_STD)
        x = pixels.permute(0, 3, 1, 2)
        if self.pretrained:
            x = frozen_eyes(self.pretrained).to(x.device)(x).last_hidden_state
        x = functional.silu(self.first(x))
        x = functional.silu(self.second(torch.cat([x[..., -1:], x, x[..., :1]], -1)))
        ways = torch.from_numpy(pixel_directions(*x.shape[2:])).flatten(0, 1).to(x)
        cells, area = x.flatten(2).mT, ways[:, :2].norm(dim=1, keepdim=True)
        weights = (4 * self.where(cells) + area.log()).softmax(1).mT
        found = torch.cat([weights @ cells, 4 * weights @ ways], -1).flatten(1)
        return functional.normalize(self.project(found), dim=-1).unflatten(0, frames.shape[:2])


class Svac(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.codec: Codec = design.codec
        self.video = VideoEncoder(design)
        self.hearing = _mlp(PATCH * design.codec.width, design.embedding)

    def audio(self, latents: Tensor) -> Tensor:
        """(B, PATCH·T, width) to unit vectors (B, T, embedding)."""
        patches = latents.unflatten(1, (-1, PATCH)).flatten(2)
        return functional.normalize(self.hearing(patches), dim=-1)

    def loss(
        self,
        frames: Array,
        latents: Array,
        negatives: Collection[Negative],
        rng: np.random.Generator,
    ) -> Tensor:
        device, (count, patches, _, columns, _) = self.video.where.weight.device, frames.shape
        sounds, pictures = [latents], [frames]
        if "shifted audio" in negatives and patches > 1:
            sounds.append(_rolled(latents, rng.integers(1, patches, size=(count,)) * PATCH, 0))
        if "rotated audio" in negatives:
            turns = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
            sounds.append(self.codec.rotate(latents, turns))
        if "rotated video" in negatives:
            pictures.append(_rolled(frames, rng.integers(columns // 8, 7 * columns // 8, count), 2))
        audio = self.audio(torch.from_numpy(np.concatenate(sounds)).to(device))
        video = self.video(torch.from_numpy(np.concatenate(pictures)).to(device))
        return contrastive_loss(video, audio, count)


def contrastive_loss(video: Tensor, audio: Tensor, count: int) -> Tensor:
    """(1/2N)·Σ [NCE(vᵢ, aᵢ, all audio) + NCE(aᵢ, vᵢ, all video)].

    The first `count` rows of each are the true pairs, and the rest are negatives. Two clips'
    similarity is the mean cosine of their time-aligned patches.
    """
    logits = video.flatten(1) @ audio.flatten(1).T / video.shape[1] / TEMPERATURE
    pairs = torch.arange(count, device=video.device)
    by_video, by_audio = logits[:count], logits.T[:count]
    return (
        functional.cross_entropy(by_video, pairs) + functional.cross_entropy(by_audio, pairs)
    ) / 2


def _rolled(rows: Array, shifts: Array, axis: int) -> Array:
    return np.stack([np.roll(row, shift, axis) for row, shift in zip(rows, shifts, strict=True)])


def _mlp(given: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(given, 4 * width), nn.SiLU(), nn.Linear(4 * width, width))
