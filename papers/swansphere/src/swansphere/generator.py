"""The causal autoregressive diffusion transformer.

A causal transformer reads patch i−1 and the video's feature i, and gives hᵢ. A local DiT then
denoises patch i, modulated by the time, hᵢ and the two patches before.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from swansphere.design import PATCH, Design, Sampling
from swansphere.transformer import Block, Cache, Words, sinusoids

PRECEDING = 2


class Conditions(NamedTuple):
    video: Tensor
    """(B, patches, embedding). A row of zeros is absent."""
    text: Tensor
    real: Tensor
    """(B, L, text width) and (B, L). A row with no real token is absent."""

    def to(self, device: str | torch.device) -> "Conditions":
        return Conditions(*(each.to(device) for each in self))

    def repeated(self, times: int) -> "Conditions":
        return Conditions(*(each.repeat_interleave(times, 0) for each in self))


class Draws(NamedTuple):
    """The chance in one flow loss. DPO uses the same for all four of its terms."""

    noise: Tensor
    """Like the latents."""
    time: Tensor
    gamma: Tensor
    """Both (B, patches)."""
    history_noise: Tensor
    """(B, patches, bottleneck)."""


class Conditioned(nn.Module):
    """What any generator does with video and text. A missing one becomes a learnt null."""

    def __init__(self, design: Design, text_width: int) -> None:
        super().__init__()
        width, self.design = design.sizes.width, design
        self.see, self.read = nn.Linear(design.embedding, width), nn.Linear(text_width, width)
        self.no_video, self.no_text = (nn.Parameter(torch.randn(width) / 2) for _ in range(2))
        self.timing = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.entry, self.exit = (
            nn.Linear(design.codec.width, width),
            nn.Linear(width, design.codec.width),
        )

    def seen(self, video: Tensor) -> Tensor:
        given = self.see(video * video.shape[-1] ** 0.5)
        return torch.where(video.any(-1, keepdim=True), given, self.no_video)

    def words(self, text: Tensor, real: Tensor) -> Words:
        states = torch.cat([self.no_text.expand(len(text), 1, -1), self.read(text)], 1)
        return Words(states, functional.pad(real, (1, 0), value=True))

    def timed(self, time: Tensor) -> Tensor:
        return self.timing(sinusoids(time, self.design.sizes.width))

    def flow_loss(self, latents: Tensor, conditions: Conditions, draws: Draws) -> Tensor:
        """(B,): ‖v − (x − ε)‖² at xₜ = t·x + (1−t)·ε."""
        raise NotImplementedError

    def generate(self, conditions: Conditions, sampling: Sampling, rng: torch.Generator) -> Tensor:
        """Latents (B, PATCH·patches, width)."""
        raise NotImplementedError


class Generator(Conditioned):
    def __init__(self, design: Design, text_width: int) -> None:
        super().__init__(design, text_width)
        sizes, block = design.sizes, partial(Block, design.sizes.width, design.sizes.heads)
        self.squeeze = nn.Linear(PATCH * design.codec.width, sizes.bottleneck)
        self.start = nn.Parameter(torch.randn(PRECEDING, sizes.bottleneck) * 2)
        self.recall = nn.Linear(sizes.bottleneck, sizes.width)
        self.causal = nn.ModuleList(block(reads=True) for _ in range(sizes.depth))
        self.hand_over = nn.Linear(sizes.width + PRECEDING * sizes.bottleneck, sizes.width)
        self.position = nn.Parameter(torch.randn(PATCH, sizes.width) / 4)
        self.local = nn.ModuleList(block(timed=True, turns=False) for _ in range(sizes.local_depth))

    def history(self, patches: Tensor, gamma: Tensor | float, noise: Tensor) -> Tensor:
        """√(1−γ)·x + √γ·ε behind a bottleneck, so that the model cannot lean on its own past."""
        codes = functional.layer_norm(self.squeeze(patches.flatten(-2)), noise.shape[-1:])
        return (1 - gamma) ** 0.5 * codes + gamma**0.5 * noise

    def context(
        self, past: Tensor, video: Tensor, words: Words, caches: list[Cache] | None = None
    ) -> Tensor:
        """(B, N, width), from the N + 1 codes before the last patch and the N video features."""
        x, mask = self.recall(past[:, 1:]) + self.seen(video), None
        if not caches:
            places = torch.arange(x.shape[1], device=x.device)
            behind = places[:, None] - places
            mask = (behind >= 0) & (behind < self.design.sizes.window)
        for index, block in enumerate(self.causal):
            x = block(x, None, words, mask, caches[index] if caches else None)
        h = functional.layer_norm(x, x.shape[-1:])
        return self.hand_over(torch.cat([h, past[:, :-1], past[:, 1:]], -1))

    def velocity(self, noisy: Tensor, timed: Tensor, context: Tensor) -> Tensor:
        """Of patches (B, PATCH, width)."""
        x = self.entry(noisy) + self.position + context[:, None]
        condition = functional.silu(timed + context)
        for block in self.local:
            x = block(x, condition)
        return self.exit(x)

    def flow_loss(self, latents: Tensor, conditions: Conditions, draws: Draws) -> Tensor:
        data, noise = (each.unflatten(1, (-1, PATCH)) for each in (latents, draws.noise))
        codes = self.history(data, draws.gamma[..., None], draws.history_noise)
        past = torch.cat([self.start.expand(len(data), -1, -1), codes[:, :-1]], 1)
        context = self.context(past, conditions.video, self.words(*conditions[1:]))
        noisy = torch.lerp(noise, data, draws.time[..., None, None])
        given = (each.flatten(0, 1) for each in (noisy, self.timed(draws.time), context))
        return (self.velocity(*given).view_as(data) - (data - noise)).square().mean((1, 2, 3))

    @torch.no_grad()
    def stream(
        self,
        video: Iterable[Tensor],
        text: Tensor,
        real: Tensor,
        sampling: Sampling,
        rng: torch.Generator,
    ) -> Iterator[Tensor]:
        """A patch (B, PATCH, width) for each feature (B, embedding), before the next is read."""
        count, sizes, guided = len(text), self.design.sizes, sampling.guidance != 1
        words = self.words(text.repeat(1 + guided, 1, 1), with_null(real, guided))
        caches = [Cache(sizes.window) for _ in self.causal]
        past = self.start.expand(count, -1, -1)
        times = self.timed(torch.arange(sampling.steps).to(text) / sampling.steps)
        for feature in video:
            seen = with_null(feature, guided)[:, None]
            context = self.context(past.repeat(1 + guided, 1, 1), seen, words, caches)[:, 0]
            noise = torch.randn(count, PATCH, self.design.codec.width, generator=rng).to(text)
            patch = integrate(
                partial(self.velocity, context=context), noise, times, sampling.guidance
            )
            yield patch
            noise = torch.randn(count, sizes.bottleneck, generator=rng).to(text)
            past = torch.stack([past[:, 1], self.history(patch, sampling.history_noise, noise)], 1)

    def generate(self, conditions: Conditions, sampling: Sampling, rng: torch.Generator) -> Tensor:
        patches = self.stream(conditions.video.unbind(1), *conditions[1:], sampling, rng)
        return torch.cat(list(patches), 1)


def with_null(rows: Tensor, guided: bool) -> Tensor:
    """Under guidance, the rows and then as many absent ones."""
    return torch.cat([rows, torch.zeros_like(rows)]) if guided else rows


def integrate(
    velocity: Callable[[Tensor, Tensor], Tensor], x: Tensor, times: Tensor, guidance: float
) -> Tensor:
    """Euler steps from noise at t = 0 to data at 1, with v = v(∅) + w·(v(c) − v(∅))."""
    for timed in times:
        if guidance == 1:
            step = velocity(x, timed)
        else:
            given, null = velocity(torch.cat([x, x]), timed).chunk(2)
            step = torch.lerp(null, given, guidance)
        x = x.add(step, alpha=1 / len(times))
    return x
