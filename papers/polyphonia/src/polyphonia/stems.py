"""Stems by name: which of Demucs' four an instrument is in, and which files hold it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from icml26 import UserError
from icml26.audio import AUDIO_SUFFIXES

WORD = re.compile(r"[^\W\d_]+")
MIXES = frozenset({"mix", "mixture", "mixdown", "master"})
NOT_STEMS = MIXES | {"accompaniment"}
"""Sums of stems, which would count them twice."""
_VOICES = {"vocal", "vocals", "vox", "voice", "voices", "singer", "choir", "rap"}
_DRUMS = {"drum", "drums", "drumkit", "percussion", "beat", "kick", "snare", "tabla"}
_NOT_THE_BASS = {"clarinet", "flute", "trombone", "saxophone", "recorder"}


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def stem_of(instrument: str) -> str:
    """By whole words: `drum_machine` is drums, `bass_guitar` is bass, and `bassoon` is other."""
    words = set(words_of(instrument))
    if words & _DRUMS:
        return "drums"
    if words & _VOICES:
        return "vocals"
    return "bass" if words & {"bass", "contrabass"} and not words & _NOT_THE_BASS else "other"


def label_of(path: Path) -> str:
    """`03_Electric-Guitar 2.wav` is `electric guitar`."""
    return " ".join(words_of(path.stem))


def is_mix(path: Path) -> bool:
    return bool(MIXES.intersection(words_of(path.stem)[-1:]))


def sound_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")
    )


def stem_files(folder: Path) -> list[Path]:
    files = sound_files(folder)
    return [f for f in files if label_of(f) and not NOT_STEMS.intersection(words_of(f.stem)[-1:])]


class StemFiles(NamedTuple):
    target: list[Path]
    rest: list[Path]
    """If empty, the rest is the mix less the target."""


def find_stems(place: Path, instrument: str, mix: Path) -> StemFiles:
    """`place` is the stem's file, or a folder of stems that are named after their instruments."""
    if not place.is_dir():
        return StemFiles([place], [])
    files = [file for file in stem_files(place) if not file.samefile(mix)]
    names = {file: set(words_of(file.stem)) for file in files}
    # Words that every file has are the song's title.
    title = set.intersection(*names.values()) if len(files) > 1 else set()
    names = {file: words - title or words for file, words in names.items()}
    wanted, family = _singular(words_of(instrument)), stem_of(instrument)
    named = [file for file in files if wanted <= _singular(names[file])]
    kin = [file for file in files if stem_of(" ".join(names[file])) == family]
    others = [file for file in kin if "other" in _singular(names[file])]
    for target in ([file for file in named if file in kin], others if family == "other" else kin):
        if target:
            return StemFiles(target, [file for file in files if file not in target])
    held = ", ".join(file.name for file in files) or "no stems"
    raise UserError(f"{place}: no stem is named {instrument!r} or {family!r}; it holds {held}")


def _singular(words: Iterable[str]) -> set[str]:
    return {word.removesuffix("s") for word in words}
