"""Trains the laptop backbone, the estimator and the listener, each on its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from icml26.checkpoints import CheckpointFile
from icml26.fitting import Course, fit, own_device
from icml26.settings import Settings
from polyphonia.model import TIMES, Model
from polyphonia.music import Clip, Music
from polyphonia.options import describe

Network = Literal["denoiser", "estimator", "listener"]
NETWORKS: tuple[Network, ...] = ("denoiser", "estimator", "listener")


class Recipe(Settings):
    denoiser: Course
    estimator: Course
    listener: Course
    prompt_dropout: float = Field(default=0.2, gt=0, lt=1)


class Batch(NamedTuple):
    clips: Sequence[Clip]
    mix: Tensor
    rng: np.random.Generator


def denoising_loss(model: Model, batch: Batch, prompt_dropout: float) -> Tensor:
    """‖v̂ − (√ᾱ·ε − √(1−ᾱ)·x)‖² at z = √ᾱ·x + √(1−ᾱ)·ε, with times spread over the batch."""
    clips, mix, rng = batch
    data = model.encode(model.log_mel(mix / model.level(mix)))
    prompts = [describe(list(clip)) * (rng.random() > prompt_dropout) for clip in clips]
    text, real, *_ = model.condition(prompts, [""] * len(clips))
    times = torch.tensor((np.arange(len(mix)) + rng.random(len(mix))) / len(mix) * TIMES).long()
    alpha = model.alphas[times, None, None].float().to(data)
    noise = torch.from_numpy(rng.standard_normal(data.shape, np.float32)).to(data)
    noisy = alpha.sqrt() * data + (1 - alpha).sqrt() * noise
    velocity = model.denoiser(noisy, times.to(data), text, real)
    return functional.mse_loss(velocity, alpha.sqrt() * noise - (1 - alpha).sqrt() * data)


def masking_loss(model: Model, batch: Batch) -> Tensor:
    clips, mix, rng = batch
    asked = [list(clip)[rng.integers(len(clip))] for clip in clips]
    target = np.stack([clip[name] for clip, name in zip(clips, asked, strict=True)])
    labels = torch.tensor([model.config.labels.index(name) for name in asked], device=mix.device)
    return model.estimator.loss(mix, torch.from_numpy(target).to(mix), labels)


def listening_loss(model: Model, batch: Batch) -> Tensor:
    playing = [[label in clip for label in model.config.labels] for clip in batch.clips]
    logits = model.listener(batch.mix)
    return functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(playing))


def train(
    model: Model,
    network: Network,
    music: Music,
    recipe: Recipe,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> list[float]:
    """Train one network in place, and return each step's loss. A checkpoint is resumed from."""

    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        clips = [music.draw(rng, model.samples) for _ in range(rows)]
        mix = torch.from_numpy(np.stack([sum(clip.values()) for clip in clips]))
        batch = Batch(clips, mix.to(model.device), rng)
        if network == "denoiser":
            return denoising_loss(model, batch, recipe.prompt_dropout)
        return (masking_loss if network == "estimator" else listening_loss)(model, batch)

    run = {"model": model.config.model_dump(mode="json"), "recipe": recipe.model_dump(mode="json")}
    origin = {**run, "seed": seed, "music": music.digest()}
    file = CheckpointFile("polyphonia", checkpoint, origin) if checkpoint else None
    learner, course = getattr(model.on(own_device(device)), network), getattr(recipe, network)
    return fit(learner, loss, course, network, (seed, NETWORKS.index(network)), file)
