"""The training-free editor, and the baselines that share its backbone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from polyphonia import sampling
from polyphonia.attention import Calibration
from polyphonia.backbone import Backbone
from polyphonia.names import Method
from polyphonia.options import Editing, Request
from polyphonia.prior import acoustic_prior, loudness_prior
from polyphonia.spectra import resample
from polyphonia.windows import Windows


class Edited(NamedTuple):
    sound: Tensor
    """(B, channels, n), like the mix."""
    prior: Tensor
    attention: Tensor
    """Both (B, bands, frames). The baselines leave the attention at zero."""


class Guided:
    """ε = ε(∅) + w·(ε(prompt) − ε(∅)). One pass is enough where w is 0 or 1."""

    def __init__(
        self, backbone: Backbone, prompts: Sequence[str], phrases: Sequence[str], weight: float
    ) -> None:
        self.backbone, self.weight = backbone, weight
        empty, used = [""] * len(prompts) * (weight != 1), len(prompts) * (weight != 0)
        self.conditions = backbone.condition([*empty, *prompts[:used]], [*empty, *phrases[:used]])

    def __call__(self, z: Tensor, time: int) -> Tensor:
        if self.weight in (0, 1):
            return self.backbone.noise(z, time, self.conditions)
        plain, prompted = self.backbone.noise(torch.cat([z, z]), time, self.conditions).chunk(2)
        return plain + self.weight * (prompted - plain)


@dataclass(frozen=True)
class Editor:
    backbone: Backbone
    editing: Editing

    def windows(self, rate: int) -> Windows:
        frames = self._frames
        scale = self.backbone.mel.hop * rate / self.backbone.mel.rate
        return Windows(round(frames.length * scale), max(1, round(frames.overlap * scale)))

    @property
    def _frames(self) -> Windows:
        length = self.backbone.frames
        return Windows(length, max(1, int(self.editing.overlap * length)))

    @torch.no_grad()
    def edit(
        self,
        mix: Tensor,
        target: Tensor,
        rest: Tensor,
        rate: int,
        requests: Sequence[Request],
        seed: int = 0,
    ) -> Edited:
        """Edit B mixes (B, channels, n). `target` and `rest` are their stems, true or estimated."""
        if self.editing.method == Method.remix:
            alone = Editor(self.backbone, self.editing.changed(method=Method.ddim))
            solos = [Request.of(each.stem, each.to) for each in requests]
            edited = alone.edit(target, target, rest, rate, solos, seed)
            return edited._replace(sound=mix - target + edited.sound)
        windows, generator = self.windows(rate), torch.Generator().manual_seed(seed)
        cut = windows.whole(torch.stack([mix, target, rest], 1).float()).flatten(0, 1)
        asked, size = list(requests) * (len(cut) // len(mix)), self.backbone.batch
        batches = [
            self._edit_windows(cut[at : at + size], rate, asked[at : at + size], generator)
            for at in range(0, len(cut), size)
        ]

        def joined(parts: Sequence[Tensor], over: Windows, length: int) -> Tensor:
            return torch.cat(list(over.join(torch.cat(list(parts)).split(len(mix)))), -1)[
                ..., :length
            ]

        sounds, *pictures = zip(*batches, strict=True)
        frames = max(1, round(mix.shape[-1] * self.backbone.frames / windows.length))
        prior, attention = (joined(each, self._frames, frames) for each in pictures)
        return Edited(joined(sounds, windows, mix.shape[-1]), prior, attention)

    def _edit_windows(
        self, stems: Tensor, rate: int, requests: Sequence[Request], generator: torch.Generator
    ) -> Edited:
        backbone, editing, mel = self.backbone, self.editing, self.backbone.mel
        mono = resample(stems.mean(2), rate, mel.rate, backbone.samples).to(backbone.device)
        level = backbone.level(mono[:, 0])
        mix, target, rest = (mono / level[:, None]).unbind(1)
        # Some devices lack the antialiased resize, so pictures of the prior stay on the CPU.
        loud = editing.prior == "loudness"
        prior = (loudness_prior(mel, target) if loud else acoustic_prior(mel, target, rest)).cpu()
        before = backbone.log_mel(mix)
        latents, attention = self.edit_latents(backbone.encode(before), prior, requests, generator)
        after = backbone.decode(latents)
        if editing.confine:
            after = torch.lerp(before, after, prior.to(after))
        if editing.synthesis == "filter":
            sound = mel.filter(stems[:, 0], rate, backbone.gain(before, after).cpu())
        else:
            voiced = (backbone.vocode(after) * level).cpu()
            sound = resample(voiced, mel.rate, rate, stems.shape[-1])[:, None].expand_as(
                stems[:, 0]
            )
        return Edited(sound, prior.mT, attention.mT)

    @torch.no_grad()
    def edit_latents(
        self, z: Tensor, prior: Tensor, requests: Sequence[Request], generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The edited latents, and the attention on the target phrase (B, T, bands)."""
        backbone, editing = self.backbone, self.editing
        _, phrases, sources, prompts = zip(*requests, strict=True)
        source = Guided(backbone, sources, [""] * len(z), editing.source_guidance)
        target = Guided(backbone, prompts, phrases, editing.guidance)
        steps = sampling.schedule(backbone.alphas, editing.steps, editing.start)
        match editing.method:
            case Method.polyphonia:
                return _calibrated(Calibration(backbone, prior, editing), source, target, z, steps)
            case Method.sdedit:
                z = sampling.sdedit(target, z, steps, generator)
            case Method.ddpm:
                z = sampling.ddpm_friendly(source, target, z, steps, generator)
            case _:
                z = sampling.sample(target, sampling.invert(source, z, steps), steps)
        return z, torch.zeros_like(prior)


def _calibrated(
    state: Calibration, source: Guided, target: Guided, z: Tensor, steps: Sequence[sampling.Step]
) -> tuple[Tensor, Tensor]:
    def timed(predict: Guided) -> sampling.Predict:
        def at(z: Tensor, time: int) -> Tensor:
            state.time = time
            return predict(z, time)

        return at

    with state.installed():
        z = sampling.invert(timed(source), z, steps)
        state.phrase = target.conditions.phrase
        return sampling.sample(timed(target), z, steps), state.attention()
