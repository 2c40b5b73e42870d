"""Training clips, and folders of them in the Sphere360 layout."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icml26 import UserError, log
from icml26.files import require_folder
from icml26.hub import ModelUnavailable
from icml26.tables import read_text
from swansphere.ambisonics import Array
from swansphere.captions import plain_caption, waypoints
from swansphere.codec import levelled
from swansphere.design import PATCH, Design
from swansphere.media import FOA_SUFFIXES, VIDEO_SUFFIXES, read_foa, read_frames
from swansphere.names import Format
from swansphere.text import MOST_TOKENS, text_encoder
from swansphere.trajectory import track

LONGEST, FEWEST_PATCHES = 120, 4
MAX_CAPTION_BYTES = 1_000_000


class Recording(NamedTuple):
    name: str
    frames: Array
    foa: Array
    caption: str


class Clip(NamedTuple):
    frames: Array
    """(patches, rows, 2·rows, 3)."""
    latents: Array
    """(PATCH·patches, width)."""
    caption: str

    @classmethod
    def of(cls, recording: Recording, design: Design) -> "Clip":
        return cls(recording.frames, design.codec.encode(recording.foa), recording.caption)


def captioned(name: str, frames: Array, foa: Array, label: str, design: Design) -> Recording:
    """The caption's directions come from the sound, and never from a simulator's truth."""
    caption = plain_caption(label, waypoints(track([foa], design.codec.rate)))
    return Recording(name, frames, levelled(foa), caption)


def digest(clips: Sequence[Clip]) -> str:
    summed = hashlib.sha256()
    for clip in clips:
        summed.update(clip.frames.tobytes() + clip.latents.tobytes() + clip.caption.encode())
    return summed.hexdigest()[:16]


def find_videos(folder: Path, split: str, lists: Path | None = None) -> list[Path]:
    """Those that `split/<split>.txt` names. With no such list, all of them."""
    require_folder(folder)
    videos = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")
    ]
    if not videos:
        raise UserError(f"{folder}: holds no videos")
    listing = next((lists or folder).rglob(f"{split}.txt"), None)
    if listing is None:
        if split not in ("train", "test") or next(folder.rglob("split/*.txt"), None):
            raise UserError(f"{folder}: has no list {split}.txt")
        log.info(f"{folder}: has no {split}.txt, so every clip is used")
        return videos
    lines = filter(None, map(str.strip, read_text(listing).splitlines()))
    names = {
        Path(line).stem if Path(line).suffix.lower() in VIDEO_SUFFIXES else line for line in lines
    }
    if not (chosen := [path for path in videos if path.stem in names]):
        raise UserError(f"{listing}: names none of the videos")
    if twice := [name for name, n in Counter(path.stem for path in chosen).items() if n > 1]:
        raise UserError(f"{listing}: {twice[0]} is the name of more than one video")
    if missing := names - {path.stem for path in chosen}:
        log.warn(f"{listing}: {len(missing):,} of its {len(names):,} clips are absent")
    return chosen


def read_recording(video: Path, design: Design, format: Format | None = None) -> Recording:
    """A sound file of the video's name replaces its track, and a `.txt` is its caption."""
    beside = (video.with_suffix(case(s)) for s in sorted(FOA_SUFFIXES) for case in (str, str.upper))
    foa = read_foa(next(filter(Path.is_file, beside), video), design.codec.rate, LONGEST, format)
    step = PATCH * design.codec.hop
    # Codecs' delays leave sound a few samples short of the picture.
    patches = round(foa.shape[1] / step)
    frames = list(islice(read_frames(video, design.patch_rate, design.rows), patches))
    if len(frames) < FEWEST_PATCHES:
        raise UserError(f"{video}: is shorter than {FEWEST_PATCHES / design.patch_rate:g} s")
    if not foa[0].any():
        raise UserError(f"{video}: is silent")
    foa = np.pad(foa, ((0, 0), (0, step)))[:, : len(frames) * step]
    if (text := video.with_suffix(".txt")).is_file():
        return Recording(video.stem, np.stack(frames), levelled(foa), _read_caption(text, design))
    return captioned(video.stem, np.stack(frames), foa, "sound", design)


def _read_caption(path: Path, design: Design) -> str:
    caption = " ".join(read_text(path, MAX_CAPTION_BYTES).split())
    try:
        # Only a long one can have too many tokens. The rest are encoded later, in batches.
        if len(caption.encode()) > MOST_TOKENS // 2:
            text_encoder(design.text_encoder).remember([caption])
    except ModelUnavailable:
        raise
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return caption


def read_recordings(
    videos: Sequence[Path], design: Design, format: Format | None, skipped: list[str]
) -> Iterator[Recording]:
    """A bad clip is noted in `skipped`. If all are bad, the first one's fault is raised."""
    faults = []
    for video in log.track(videos, "reading"):
        try:
            yield read_recording(video, design, format)
        except UserError as error:
            faults.append(str(error))
    if len(faults) == len(videos):
        raise UserError(faults[0])
    for fault in faults:
        log.warn(f"skipped {fault}")
    skipped += faults
