"""Training the whole encoder on labels, for one class a clip or several."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from audiomosaic.augmentation import augment, draw_effects
from audiomosaic.labels import Clip, targets_of
from audiomosaic.masking import keep_lines
from audiomosaic.model import Classes, Model
from audiomosaic.optimisation import adamw, combine_gradients, share_of, shuffled, take_step
from audiomosaic.probing import classification_loss
from audiomosaic.recordings import Corpus
from icml26 import log
from icml26.launching import start_accelerator
from icml26.settings import Settings


class Tuning(Settings):
    """The defaults are the paper's for ESC-50."""

    epochs: PositiveInt = 60
    batch: int = Field(default=16, ge=2)
    rate: PositiveFloat = 5e-4
    """The head's. Each block below it gets `layer_decay` times the rate of the one above."""
    layer_decay: float = Field(default=0.75, gt=0, le=1)
    warm_up: NonNegativeFloat = 5 / 60
    weight_decay: NonNegativeFloat = 0.01
    drop_path: float = Field(default=0.1, ge=0, lt=1)
    blanked: float = Field(default=0.1875, ge=0, lt=1)
    """SpecAugment blanks a band and a stretch of time, each up to this share."""
    dropped: float = Field(default=0.2, ge=0, lt=1)
    """The share of the patches' columns, and of their rows, that is left out."""
    frames: PositiveInt | None = None
    """A new input length, to which the positions are resized."""
    readers: NonNegativeInt = 1


def finetune(
    start: Model,
    corpus: Corpus,
    clips: Sequence[Clip],
    classes: Classes,
    tuning: Tuning,
    seed: int,
    device: str,
) -> Model:
    """An epoch takes one segment of each clip. `corpus` must hold every clip."""
    accelerator, corpus = start_accelerator(device), corpus.of(clip.path for clip in clips)
    sizes = start.config.encoder
    frames = -(-(tuning.frames or sizes.frames) // sizes.patch_frames) * sizes.patch_frames
    torch.manual_seed(seed)
    model = start.derived(classes=classes, encoder=sizes.model_copy(update={"frames": frames}))
    model.to(accelerator.device).train()
    encoder, targets = model.encoder, targets_of(clips, classes).to(accelerator.device)
    nn.init.normal_(model.head.weight, std=1e-3)
    optimiser = adamw(_layer_rates(model, tuning), tuning.weight_decay)
    row_of, segments = {clip.path: row for row, clip in enumerate(clips)}, defaultdict(list)
    for index, segment in enumerate(corpus.segments):
        segments[row_of[segment.path]].append(index)
    batch, rows = share_of(accelerator, tuning.batch, len(clips))
    steps, picker = tuning.epochs * (len(clips) // batch), np.random.default_rng(seed)
    order = (
        [segments[row][picker.integers(len(segments[row]))] for row in chosen][rows]
        for chosen in shuffled(len(clips), batch, seed, range(steps))
    )
    with log.progress("steps", steps) as advance:
        for step, (found, spectra) in enumerate(corpus.batches(order, tuning.readers)):
            rng = np.random.default_rng([seed, step, 1])
            effects = draw_effects(rng, batch, strength=0).rows(rows)
            log_mel = augment(spectra.to(model.device), effects, model.front, frames)
            shown, kept, paths = (
                part[rows].to(model.device)
                for part in (
                    spec_augment(rng, batch, frames, model.front.mels, tuning.blanked),
                    keep_lines(rng, batch, encoder.grid, tuning.dropped, tuning.dropped),
                    encoder.draw_paths(rng, batch, tuning.drop_path),
                )
            )
            with accelerator.autocast():
                logits = model.head(encoder(log_mel * shown, kept, paths)).float()
            truth = targets[[row_of[corpus.segments[index].path] for index in found]]
            loss = classification_loss(logits, truth, classes.multi_label)
            loss.backward()
            combine_gradients(accelerator, model, "mean")
            take_step(optimiser, loss.item(), step, steps, tuning.warm_up)
            advance(1)
    return model.eval()


def spec_augment(
    rng: np.random.Generator, count: int, frames: int, mels: int, most: float
) -> Tensor:
    """False over one stretch of time and one band of each example, (count, frames, mels)."""

    def outside(size: int) -> Tensor:
        width = rng.uniform(0, most * size, (count, 1))
        offsets = np.arange(size) - rng.uniform(0, size - width)
        return torch.from_numpy((offsets < 0) | (offsets >= width))

    return outside(frames)[:, :, None] & outside(mels)[:, None]


def _layer_rates(model: Model, tuning: Tuning) -> list[tuple[nn.Module | nn.Parameter, float]]:
    encoder = model.encoder
    levels: list[Sequence[nn.Module | nn.Parameter]] = [(model.head, encoder.norm)]
    levels += [(block,) for block in reversed(encoder.blocks)]
    levels.append((encoder.patch_embed, encoder.pos_embed, encoder.cls_token))
    return [
        (part, tuning.rate * tuning.layer_decay**depth)
        for depth, parts in enumerate(levels)
        for part in parts
    ]
