"""Estimates of a stem, from which the acoustic prior is taken."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from icml26.errors import one_line
from icml26.hub import ModelUnavailable
from polyphonia.model import Model
from polyphonia.spectra import resample
from polyphonia.stems import stem_of

DEMUCS = "htdemucs"


class Separator(Protocol):
    def __call__(self, mix: Tensor, rate: int, instrument: str) -> Tensor:
        """The instrument's stem, shaped like the mix: (channels, n)."""


@dataclass(frozen=True)
class BuiltIn:
    """A laptop model's estimator. It knows only that model's instruments."""

    model: Model

    @torch.no_grad()
    def __call__(self, mix: Tensor, rate: int, instrument: str) -> Tensor:
        model, mel, length = self.model, self.model.mel, mix.shape[-1]
        if (label := model.label_of(instrument)) is None:
            raise model.unknown(instrument)
        frames = max(model.frames, -(-length * mel.rate // (rate * mel.hop)))
        mix = functional.pad(mix, (0, -(-frames * mel.hop * rate // mel.rate) - length))
        mono = resample(mix.mean(0)[None], rate, mel.rate, frames * mel.hop).to(model.device)
        share = model.estimator(mono, torch.tensor([label], device=model.device)).sigmoid()
        return mel.filter(mix[None], rate, share.cpu(), above=0)[0, :, :length]


@dataclass(frozen=True)
class Demucs:
    """Hybrid Transformer Demucs. Guitar, piano and the like share its stem `other`."""

    network: Any
    device: str = "cpu"

    @classmethod
    def load(cls, device: str = "cpu") -> Self:
        from demucs.pretrained import get_model

        # This prefix keeps to safetensors. Without it, demucs falls back on pickles.
        try:
            return cls(get_model(f"hf://{DEMUCS}"), device)
        except Exception as error:  # the hub's and the loader's errors share no base class
            raise ModelUnavailable(
                f"{DEMUCS}: cannot load Demucs; go online, or use --stems or --prior builtin "
                f"({one_line(error)[:100]})"
            ) from error

    @torch.no_grad()
    def __call__(self, mix: Tensor, rate: int, instrument: str) -> Tensor:
        from demucs.apply import apply_model

        network, stereo = self.network, len(mix) == 2
        pair = resample(mix if stereo else mix.mean(0).repeat(2, 1), rate, network.samplerate)
        level = pair.mean(0).std(correction=0).clamp(min=1e-6)
        stems = apply_model(network, pair[None] / level, shifts=0, device=self.device)[0]
        stem = stems[network.sources.index(stem_of(instrument))] * level
        stem = resample(stem, network.samplerate, rate, mix.shape[-1])
        return stem if stereo else stem.mean(0).expand_as(mix)
