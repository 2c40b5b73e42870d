"""Finds users' sound files, and gives each the key of its clip."""

from collections.abc import Sequence
from pathlib import Path

from icml26.audio import AUDIO_SUFFIXES, Sound, read_audio
from icml26.errors import UserError
from mecat_bench.records import clip_key

RATE = 16_000
MAX_SECONDS = 3600


def sound_files(place: Path) -> list[Path]:
    """The file itself, or the sound files anywhere under a folder."""
    if not place.is_dir():
        return [place]
    found = sorted(
        path
        for path in place.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(place).parts)
    )
    if not found:
        raise UserError(f"{place}: holds no sound file")
    return found


def find_clips(places: Sequence[Path]) -> dict[str, Path]:
    """By key, which is the file's name without its ending."""
    clips: dict[str, Path] = {}
    for path in (path for place in places for path in sound_files(place)):
        key = clip_key(f"{path.stem}.wav")
        if clips.setdefault(key, path).resolve() != path.resolve():
            raise UserError(f"{path}: has the same key, {key}, as {clips[key]}; rename one")
    return clips


def read_clip(path: Path, max_seconds: float = MAX_SECONDS) -> Sound:
    return read_audio(path, max_seconds).resampled(RATE)
