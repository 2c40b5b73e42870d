"""Panoramic videos and ambisonic files, as streams."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

from icml26 import UserError
from icml26.audio import AUDIO_SUFFIXES, audio_layout, stream_channels
from icml26.files import require_file
from swansphere.ambisonics import Array, to_ambix
from swansphere.names import Format

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"})
FOA_SUFFIXES = AUDIO_SUFFIXES | {".amb", ".caf"}
# FFmpeg would also follow playlists, which name other files and hosts.
CONTAINERS = "mov,matroska,avi"
MAX_BYTES = 200_000_000_000
LATEST = 120
"""The most seconds of silence that are put before a sound track that starts late."""
ASPECTS = 1.7, 2.3
"""Sites store many equirectangular videos at 16:9."""


@contextmanager
def _video(path: Path) -> Iterator[Any]:
    require_file(path, MAX_BYTES)
    try:
        options = {"format_whitelist": CONTAINERS}
        with path.open("rb") as file, av.open(file, "r", options=options) as opened:
            yield opened
    except av.FFmpegError as error:
        raise UserError(f"{path}: not a readable video ({error.strerror})") from error


def read_frames(path: Path, frame_rate: float, rows: int) -> Iterator[Array]:
    """(rows, 2·rows, 3) for each period: the last frame that begins by its middle."""
    with _video(path) as file:
        if not file.streams.video:
            raise UserError(f"{path}: has no picture")
        track = file.streams.video[0]
        if not ASPECTS[0] < track.width / max(1, track.height) < ASPECTS[1]:
            size = f"{track.width}×{track.height}"
            raise UserError(f"{path}: {size} is not the 2:1 of a monoscopic equirectangular video")
        track.thread_type = "AUTO"
        origin = float((track.start_time or 0) * track.time_base)
        period, shown, until, given = 1 / float(track.guessed_rate or 25), None, 0.0, 0

        def due(before: float) -> Iterator[Array]:
            nonlocal given
            while shown and (given + 0.5) / frame_rate < before:
                yield shown.reformat(2 * rows, rows, "rgb24", interpolation="AREA").to_ndarray()
                given += 1

        for frame in file.decode(track):
            begins = until if frame.time is None else frame.time - origin
            yield from due(begins)
            shown, until = frame, begins + period
        if until + origin < 0.95 * _declared_seconds(track) - 0.5:
            raise UserError(f"{path}: truncated")
        yield from due(until)
        if not given:
            raise UserError(f"{path}: is shorter than {0.5 / frame_rate:g} s")


def _declared_seconds(track: Any) -> float:
    """Matroska has it in a tag, as hours:minutes:seconds."""
    tag = re.fullmatch(r"(\d+):(\d+):(\d+)(\.\d*)?", track.metadata.get("DURATION", ""))
    if tag:
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + int(tag[3])
    return float((track.duration or 0) * track.time_base)


def write_video(path: Path, frames: Iterable[Array], frame_rate: int) -> None:
    with path.open("wb") as stream, av.open(stream, "w", format="mp4") as file:
        track: Any = file.add_stream("mpeg4", frame_rate, bit_rate=400_000)
        for index, frame in enumerate(frames):
            if not index:
                track.height, track.width = frame.shape[:2]
            file.mux(track.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(track.encode())


def stream_foa(path: Path, rate: int, format: Format | None = None) -> Iterator[Array]:
    """AmbiX blocks (4, n) at `rate`, from a sound file or a video. `.amb` is FuMa by default."""
    format = format or (Format.fuma if path.suffix.lower() == ".amb" else Format.ambix)
    resampler = None
    for block, own_rate in _blocks(path):
        if len(block) < 4:
            raise UserError(f"{path}: has {len(block)} channel(s), and ambisonics needs 4")
        resampler = resampler or soxr.ResampleStream(own_rate, rate, 4)
        yield resampler.resample_chunk(np.ascontiguousarray(to_ambix(block, format).T)).T
    if not resampler:
        raise UserError(f"{path}: holds no sound")
    yield resampler.resample_chunk(np.zeros((0, 4), np.float32), last=True).T


def read_foa(path: Path, rate: int, longest: float, format: Format | None = None) -> Array:
    blocks, length = [], 0
    for block in stream_foa(path, rate, format):
        blocks.append(block)
        if (length := length + block.shape[1]) > longest * rate:
            raise UserError(f"{path}: is past the {longest:g} s limit of a clip")
    return np.hstack(blocks)


def _blocks(path: Path) -> Iterator[tuple[Array, int]]:
    """libsndfile keeps a file's own channel order. FFmpeg would reorder that of an Ogg."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        rate, _ = audio_layout(path)
        yield from ((block.T, rate) for block in stream_channels(path, 5))
        return
    with _video(path) as file:
        if not file.streams.audio:
            raise UserError(f"{path}: has no sound track")
        to_floats, late = av.AudioResampler("flt"), None
        clock = (*file.streams.video, file.streams.audio[0])[0]
        origin = float((clock.start_time or 0) * clock.time_base)
        for frame in file.decode(audio=0):
            if late is None:  # the picture's start is time 0
                late = round((min(frame.time or 0, origin + LATEST) - origin) * frame.sample_rate)
            for each in to_floats.resample(frame):
                block = each.to_ndarray().reshape(each.samples, -1).T
                if not np.isfinite(block).all():
                    raise UserError(f"{path}: holds samples that are not finite")
                shifted = np.pad(block, ((0, 0), (max(0, late), 0)))[:, max(0, -late) :]
                late = min(0, late + each.samples)
                yield shifted, each.sample_rate
