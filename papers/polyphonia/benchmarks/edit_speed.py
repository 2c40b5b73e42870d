"""A calibrated edit beside plain DDIM inversion and sampling on diffusers' own processors.

Weights are random, which does not change their speed. The two take turns.
"""

import statistics
import time
from types import SimpleNamespace

import torch
from diffusers import AudioLDM2UNet2DConditionModel, DDIMScheduler

from icml26 import log
from polyphonia import AudioLDM2, BuiltIn, Editing, Editor, Method, Request
from polyphonia.backbone import Conditions
from polyphonia.model import Design
from polyphonia.reproduce.learning import new_model
from polyphonia.spectra import Mel
from polyphonia.streaming import edit_stretch

RATE, SECONDS, REPEATS = 44_100, 10, 3
REQUEST = Request.of("guitar", "violin", ["bass", "drums"])


class PublishedUNet(AudioLDM2):
    """AudioLDM2's U-Net at full size, with random conditions in place of its encoders."""

    def __init__(self):
        unet = AudioLDM2UNet2DConditionModel(
            in_channels=8,
            out_channels=8,
            down_block_types=("DownBlock2D", *["CrossAttnDownBlock2D"] * 3),
            up_block_types=(*["CrossAttnUpBlock2D"] * 3, "UpBlock2D"),
            block_out_channels=(128, 256, 384, 640),
            cross_attention_dim=[[None, 768, 1024]] * 4,
        )
        self.pipeline, self.alphas = (
            SimpleNamespace(unet=unet.eval()),
            DDIMScheduler().alphas_cumprod,
        )
        self.mel, self.frames, self._scale = Mel(fft=1024, hop=160, bands=64), 1024, 4

    def condition(self, prompts, phrases):
        real = torch.ones(len(prompts), 24, dtype=torch.bool)
        return Conditions(
            torch.randn(*real.shape, 1024), real, real, torch.randn(len(real), 8, 768)
        )


def row(name, ours, plain):
    def seconds(call):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    pairs = [(seconds(ours), seconds(plain)) for _ in range(REPEATS)]
    calibrated, bare = map(statistics.median, zip(*pairs, strict=True))
    return name, f"{calibrated:.2f}", f"{bare:.2f}", f"{calibrated / bare:.2f}×"


def laptop():
    """Ours pays for the estimator too. The plain edit is handed its stems."""
    model, tracks = new_model(Design()).eval(), torch.randn(3, 2, SECONDS * RATE)
    editing = model.defaults(Method.polyphonia)
    ours, plain = Editor(model, editing), Editor(model, editing.changed(method=Method.ddim))
    return row(
        f"laptop backbone, {SECONDS} s of stereo, {editing.steps} steps",
        lambda: edit_stretch(ours, tracks[:1], RATE, REQUEST, BuiltIn(model), 0),
        lambda: edit_stretch(plain, tracks, RATE, REQUEST, None, 0),
    )


def published():
    backbone = PublishedUNet()
    size = sum(weight.numel() for weight in backbone.pipeline.unet.parameters())
    given = torch.randn(1, 8, 256, 16), torch.rand(1, 1024, 64), [REQUEST], torch.Generator()
    ours, plain = (Editor(backbone, Editing(method=m, steps=1)) for m in ("polyphonia", "ddim"))
    name = f"AudioLDM2's U-Net ({size / 1e6:.0f}M), 10.24 s, one step"
    return row(name, lambda: ours.edit_latents(*given), lambda: plain.edit_latents(*given))


if __name__ == "__main__":
    log.print_table(["", "Polyphonia, s", "Plain, s", "Ratio"], [laptop(), published()])
