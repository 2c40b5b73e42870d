"""Embeddings of sounds of any length, made a window at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr
import torch
from torch import Tensor

from audiomosaic.model import Model
from audiomosaic.spectrogram import RATE, FrontEnd, audible
from icml26 import UserError, log
from icml26.audio import audio_layout, stream_channels

WINDOWS_AT_ONCE = 16
BLOCK_SECONDS = 30


def file_blocks(path: Path) -> Iterator[Tensor]:
    """Mono, at the front end's rate."""
    resampler = soxr.ResampleStream(audio_layout(Path(path))[0], RATE, 1)
    for block in stream_channels(Path(path), BLOCK_SECONDS):
        yield torch.from_numpy(resampler.resample_chunk(block.mean(axis=1)))
    yield torch.from_numpy(resampler.resample_chunk(np.zeros(0, np.float32), last=True))


def power_blocks(front: FrontEnd, blocks: Iterable[Tensor]) -> Iterator[Tensor]:
    """The frames of a stream of samples, just as if it had come whole."""
    pending, started, overshoot = None, False, 0
    for block in blocks:
        block, overshoot = block[overshoot:], max(0, overshoot - len(block))
        pending = block if pending is None else torch.cat([pending, block])
        if len(pending) >= front.window:
            power, started = front.power(pending), True
            used = len(power) * front.hop
            pending, overshoot = pending[used:], max(0, used - len(pending))
            yield power
    if pending is not None and not started:
        yield front.power(pending)


def windows(blocks: Iterable[Tensor], frames: int) -> Iterator[tuple[Tensor, int]]:
    """Each window (frames, mels), with how many of its first frames are new.

    The last one is filled up with the frames before it, and a short sound is repeated, just as
    training wraps around a segment's end.
    """
    earlier = pending = None
    for block in blocks:
        pending = block if pending is None else torch.cat([pending, block])
        while len(pending) >= frames:
            earlier, pending = pending[:frames], pending[frames:]
            yield earlier, frames
    if pending is not None and len(pending):
        loop = pending if earlier is None else torch.cat([pending, earlier[len(pending) :]])
        yield loop[torch.arange(frames) % len(loop)], len(pending)


def _encoded(
    model: Model, powers: Iterable[Tensor], encode: Callable[[Tensor], Tensor]
) -> Iterator[tuple[Tensor, int]]:
    stream = windows(
        (model.front.log_mel(p.to(model.device)) for p in powers), model.config.encoder.frames
    )
    while batch := list(itertools.islice(stream, WINDOWS_AT_ONCE)):
        inputs, counts = zip(*batch, strict=True)
        yield from zip(encode(torch.stack(inputs)), counts, strict=True)


def _heard(front: FrontEnd, blocks: Iterable[Tensor]) -> Iterator[Tensor]:
    """The frames that are not digital silence, or one silent frame if there are none."""
    silent = True
    for power in map(audible, power_blocks(front, blocks)):
        silent &= not len(power)
        yield power
    if silent:
        yield front.power(torch.zeros(1))


def _columns(model: Model, powers: Iterable[Tensor]) -> Tensor:
    span, found = model.config.encoder.patch_frames, _encoded(model, powers, model.encoder.columns)
    return torch.cat([columns[: -(-count // span)] for columns, count in found])


@torch.no_grad()
def scene_embedding(model: Model, blocks: Iterable[Tensor]) -> Tensor:
    """The mean over a stream of 16 kHz samples, (D,). Digital silence is left out."""
    total, frames = torch.zeros(model.scene_embedding_size, device=model.device), 0
    for embedding, count in _encoded(model, _heard(model.front, blocks), model.encoder):
        total, frames = total + count * embedding, frames + count
    return total / frames


@torch.no_grad()
def heard_columns(model: Model, blocks: Iterable[Tensor]) -> Tensor:
    """An embedding for each column of patches, (T, D), with digital silence left out."""
    return _columns(model, _heard(model.front, blocks))


@torch.no_grad()
def timed_embeddings(model: Model, blocks: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """An embedding for every column, (T, D), and the seconds at their centres, (T,)."""
    front, span = model.front, model.config.encoder.patch_frames
    columns = _columns(model, power_blocks(front, blocks))
    centres = (torch.arange(len(columns), dtype=torch.float64) + 0.5) * span - 0.5
    return columns, (centres * front.hop + front.window / 2) / RATE


def embed_file(model: Model, path: str | Path) -> Tensor:
    """(D,), on the CPU."""
    return scene_embedding(model, file_blocks(Path(path))).cpu()


def each_readable(
    files: Sequence[Path], work: Callable[[Path], Tensor], skipped: list[str]
) -> dict[Path, Tensor]:
    """A broken file is listed in `skipped`, unless no file can be read: that is an error."""
    found, errors = {}, []
    for path in log.track(files, "embedding"):
        try:
            found[path] = work(path)
        except UserError as error:
            errors.append(error)
    if errors and not found:
        raise errors[0]
    for cause in map(str, errors):
        log.warn(f"skipped {cause}")
        skipped.append(cause)
    return found
