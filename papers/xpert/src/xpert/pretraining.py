"""Next-token training of the dense model, with a curve of its validation loss."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy

from icml26.checkpoints import TuningCheckpoint
from icml26.errors import UserError
from icml26.fitting import Course, Watch, fit
from icml26.launching import rows_of, start_accelerator
from icml26.onednn import speed_up
from icml26.settings import Settings

if TYPE_CHECKING:
    from xpert.distillation import Lessons

Tokens = NDArray[np.int32]
Curve = Sequence[tuple[int, float]]
DOCUMENTS_AT_ONCE = 256


class Pretraining(Settings):
    course: Course = Course(steps=1000, rate=1e-3, batch=16)
    length: int = Field(default=128, ge=2)
    points: PositiveInt = 20
    """Of the curve."""
    validation_tokens: PositiveInt = 16_384
    distilling: float = Field(default=0.5, ge=0, le=1)
    """The teacher's share of the loss, at the tokens for which there is a lesson."""
    taught_rows: float = Field(default=0.25, ge=0)
    """With a teacher, a batch grows by this share, with text that the teacher has read."""


def tokenize(documents: Iterable[str], tokenizer: Any) -> Tokens:
    """One stream, with the end token after each document."""
    ending = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    parts, unread = [], iter(documents)
    while batch := list(itertools.islice(unread, DOCUMENTS_AT_ONCE)):
        rows = tokenizer(batch, add_special_tokens=False, verbose=False).input_ids
        parts.append(np.fromiter((t for row in rows for t in (*row, *ending)), np.int32))
    return np.concatenate(parts)


def held_out(streams: Sequence[Tokens], length: int, tokens: int) -> Tensor:
    """Evenly spaced windows, up to an equal share of each stream: (windows, length + 1)."""
    windows = []
    for stream in streams:
        whole = stream[: len(stream) - len(stream) % (length + 1)].reshape(-1, length + 1)
        count = min(len(whole), max(1, tokens // (length * len(streams))))
        windows.append(whole[np.linspace(0, len(whole) - 1, count).astype(int)])
    if not sum(map(len, windows)):
        raise UserError(f"the validation text is shorter than one window of {length} tokens")
    return torch.from_numpy(np.concatenate(windows)).long()


def digest_of(tokens: Tokens | Tensor) -> str:
    return hashlib.sha256(np.ascontiguousarray(tokens).data).hexdigest()[:16]


@torch.no_grad()
def mean_loss(model: Any, windows: Tensor, batch: int) -> float:
    """−log P(token), in nats."""
    training, total = model.training, 0.0
    model.eval()
    for ids in windows.to(model.device).split(batch):
        logits = model(input_ids=ids[:, :-1], use_cache=False).logits.flatten(0, 1)
        total += cross_entropy(logits.float(), ids[:, 1:].flatten(), reduction="sum").item()
    model.train(training)
    return total / windows[:, 1:].numel()


def pretrain(
    model: Any,
    stream: Tokens,
    validation: Tensor,
    settings: Pretraining,
    seed: int,
    lessons: "Lessons | None" = None,
    checkpoint: TuningCheckpoint | None = None,
) -> Curve:
    """Train in place. The order of the data depends on the seed alone."""
    length, course = settings.length, settings.course
    if len(stream) <= length:
        raise UserError(f"the training text has {len(stream)} tokens, under one window of {length}")
    if length > (context := getattr(model.config, "max_position_embeddings", length)):
        raise UserError(f"a length of {length} is past the model's context of {context}")
    speed_up(model.train())
    torch.manual_seed(seed)
    own = rows_of(start_accelerator(model.device.type), course.batch)

    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        starts = rng.integers(len(stream) - length, size=(course.batch, 1))[own]
        if lessons:
            count = math.ceil(settings.taught_rows * course.batch)
            taught = lessons.starts(rng, count, length)[own.start :: own.step]
            starts = np.concatenate([starts, taught.clip(max=len(stream) - length - 1)])
        places = starts + np.arange(length + 1)
        ids = torch.from_numpy(stream[places]).long().to(model.device)
        logits = model(input_ids=ids[:, :-1], use_cache=False).logits.flatten(0, 1)
        log_probs = logits.float().log_softmax(dim=1)
        losses = -log_probs.gather(1, ids[:, 1:].reshape(-1, 1))[:, 0]
        if lessons:
            losses = lessons.blend(losses, log_probs, places[:, :-1].ravel(), settings.distilling)
        return losses.mean()

    def measure() -> float:
        return mean_loss(model, validation, course.batch)

    watch, first = Watch(max(1, course.steps // settings.points), measure), measure()
    fit(model, loss, course, "training", [seed], checkpoint, watch=watch, same_draws=True)
    return [(0, first), *((step * course.batch * length, value) for step, value in watch.values)]
