"""The baseline: one bidirectional diffusion transformer over a whole clip."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from swansphere.design import PATCH, Design, Sampling
from swansphere.generator import Conditioned, Conditions, Draws, integrate, with_null
from swansphere.model import Model
from swansphere.transformer import Block, Words, sinusoids

LONGEST = 400
"""The frames over which absolute positions differ."""


class WholeClip(Conditioned):
    """As many blocks as the causal and the local transformer together, on the same conditions."""

    def __init__(self, design: Design, text_width: int) -> None:
        super().__init__(design, text_width)
        sizes = design.sizes
        self.blocks = nn.ModuleList(
            Block(sizes.width, sizes.heads, reads=index < sizes.depth, timed=True)
            for index in range(sizes.depth + sizes.local_depth)
        )

    def velocity(self, noisy: Tensor, timed: Tensor, video: Tensor, words: Words) -> Tensor:
        places = torch.arange(noisy.shape[1], device=noisy.device) / LONGEST
        x = self.entry(noisy) + self.seen(video).repeat_interleave(PATCH, 1)
        x = x + sinusoids(places, x.shape[-1]) / 4
        condition = functional.silu(timed).expand(len(x), -1)
        for index, block in enumerate(self.blocks):
            x = block(x, condition, words if index < self.design.sizes.depth else None)
        return self.exit(x)

    def flow_loss(self, latents: Tensor, conditions: Conditions, draws: Draws) -> Tensor:
        time, words = draws.time[:, 0], self.words(*conditions[1:])
        noisy = torch.lerp(draws.noise, latents, time[:, None, None])
        velocity = self.velocity(noisy, self.timed(time), conditions.video, words)
        return (velocity - (latents - draws.noise)).square().mean((1, 2))

    @torch.no_grad()
    def generate(self, conditions: Conditions, sampling: Sampling, rng: torch.Generator) -> Tensor:
        (video, text, real), guided = conditions, sampling.guidance != 1
        words = self.words(text.repeat(1 + guided, 1, 1), with_null(real, guided))
        velocity = partial(self.velocity, video=with_null(video, guided), words=words)
        shape = len(video), PATCH * video.shape[1], self.design.codec.width
        times = self.timed(torch.arange(sampling.steps).to(text) / sampling.steps)
        noise = torch.randn(shape, generator=rng).to(text)
        return integrate(velocity, noise, times, sampling.guidance)


class WholeClipModel(Model):
    network = WholeClip
