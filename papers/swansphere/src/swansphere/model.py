"""SVAC's encoders and the generator as one saved model, and its stream of sound."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from icml26.models import WEIGHTS_FILE, ModelStore
from icml26.onednn import speed_up
from icml26.settings import Settings
from swansphere.ambisonics import Array
from swansphere.codec import Decoder
from swansphere.design import Design, Sampling
from swansphere.generator import Conditioned, Conditions, Generator
from swansphere.svac import Svac
from swansphere.text import text_encoder

STORE = ModelStore("swansphere", 1)


class Config(Settings):
    design: Design
    text_width: PositiveInt

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(design=design, text_width=text_encoder(design.text_encoder).width)


class Model(nn.Module):
    network: type[Conditioned] = Generator

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.design = config, config.design
        self.svac = Svac(config.design)
        self.generator = self.network(config.design, config.text_width)
        speed_up(self)

    @property
    def device(self) -> torch.device:
        return self.generator.no_text.device

    @classmethod
    def load(cls, reference: str | Path, device: str = "cpu") -> Self:
        folder = STORE.find(reference)
        model = cls(STORE.read_settings(folder, Config))
        STORE.load_weights(folder, model)
        return model.to(device).eval()

    def save(self, folder: str | Path) -> None:
        with STORE.saving(Path(folder), self.config.model_dump(mode="json")) as scratch:
            (scratch / WEIGHTS_FILE).write_bytes(safetensors.torch.save(self.state_dict()))

    @torch.no_grad()
    def watch(self, frames: Array) -> Tensor:
        """Bytes (T, rows, 2·rows, 3) to features (T, embedding)."""
        return self.svac.video(
            torch.tensor(np.ascontiguousarray(frames), device=self.device)[None]
        )[0]

    def conditions(self, video: Tensor, texts: Sequence[str]) -> Conditions:
        states = text_encoder(self.design.text_encoder)(texts, self.config.text_width)
        return Conditions(video, *states).to(self.device)

    def stream(
        self,
        frames: Iterable[Array] | int,
        text: str = "",
        sampling: Sampling | None = None,
        seed: int = 0,
    ) -> Iterator[Array]:
        """A chunk of AmbiX (4, n) for each frame, before the next frame is read, and a last one.

        Frames come `design.patch_rate` to the second. Without video, give their number.
        """
        assert isinstance(self.generator, Generator)
        blind = torch.zeros(1, self.design.embedding, device=self.device)
        if isinstance(frames, int):
            video: Iterable[Tensor] = repeat(blind, frames)
        else:
            video = (self.watch(frame[None]) for frame in frames)
        _, states, real = self.conditions(blind, [" ".join(text.split())])
        decoder, rng = Decoder(self.design.codec, seed), torch.Generator().manual_seed(seed)
        for patch in self.generator.stream(
            video, states, real, sampling or self.design.sampling, rng
        ):
            yield decoder(patch[0].cpu().numpy())
        yield decoder.flush()
