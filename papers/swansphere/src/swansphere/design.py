"""A model's sizes, and how it samples."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from icml26.pinned import FLAN_SMALL
from icml26.settings import Settings
from swansphere.codec import Codec

LEARNT = "learnt"
"""In place of a pretrained image model: our own."""
PATCH = 4
"""Latent frames in a patch. Each patch has one frame of video."""


class Sizes(Settings):
    width: PositiveInt = 128
    heads: PositiveInt = 4
    depth: PositiveInt = 3
    local_depth: PositiveInt = 2
    window: PositiveInt = 8
    """How many patches each layer attends to. It bounds the KV cache."""
    bottleneck: PositiveInt = 16
    """Of a past patch."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")
        return self


class Sampling(Settings):
    steps: int = Field(default=20, ge=1, le=1000)
    guidance: NonNegativeFloat = 2.5
    history_noise: float = Field(default=0.15, ge=0, le=1)
    """γ."""


class Design(Settings):
    codec: Codec = Codec()
    rows: int = Field(default=32, ge=8, multiple_of=4)
    """Of a frame, which is twice as wide."""
    image_encoder: str = LEARNT
    text_encoder: str = FLAN_SMALL
    embedding: PositiveInt = 64
    """Of SVAC's shared space."""
    sizes: Sizes = Sizes()
    sampling: Sampling = Sampling()

    @property
    def patch_rate(self) -> float:
        return self.codec.rate / self.codec.hop / PATCH
