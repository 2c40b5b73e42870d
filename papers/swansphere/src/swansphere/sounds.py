"""Mono sounds to place in scenes: a folder for each label, or rendered instruments."""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from icml26 import UserError, log
from icml26.audio import AUDIO_SUFFIXES, read_span
from icml26.data import Dataset, Generated
from icml26.files import require_folder
from icml26.soundfont import Note, render
from swansphere.ambisonics import Array

RATE, PHRASE_SECONDS, LONGEST = 16_000, 5, 30
BANDS = {
    # The General MIDI program, its bank, and the keys that it plays.
    "bass": (33, 0, range(28, 48)),
    "drums": (0, 128, (36, 38, 42, 46, 47, 51)),
    "flute": (73, 0, range(67, 90)),
    "piano": (0, 0, range(48, 76)),
    "trumpet": (56, 0, range(55, 78)),
    "violin": (40, 0, range(57, 84)),
}


class Sound(NamedTuple):
    path: Path
    label: str
    samples: Array


def recording_of(sound: Sound) -> str:
    """ESC-10 cuts `<fold>-<recording>-<letter>` from one recording. Any other file is its own."""
    cut = re.fullmatch(r"\d-(\d+)-[A-Z](-\d+)?", sound.path.stem)
    return cut[1] if cut else f"{sound.label}/{sound.path.stem}"


def read_sounds(folder: Path, rate: int, files: Sequence[Path] | None = None) -> list[Sound]:
    """`<label>/<any name>`, where `001 - Dog bark` is `dog bark`. Bad files are skipped aloud."""
    require_folder(folder)
    sounds = []
    for path in sorted(folder.glob("*/*")) if files is None else files:
        if path.suffix.lower() not in AUDIO_SUFFIXES or path.name.startswith("."):
            continue
        try:
            samples = read_span(path, 0, LONGEST).resampled(rate).samples
            if not len(samples) or samples.std() < 1e-5:
                raise UserError(f"{path}: is silent")
        except UserError as error:
            log.warn(f"skipped {error}")
            continue
        label = re.sub(r"^\d+[\s_.-]+", "", log.shown(path.parent.name)).replace("_", " ").lower()
        sounds.append(Sound(path, label, samples))
    if not sounds:
        raise UserError(f"{folder}: holds no sounds as <label>/<file>")
    return sounds


def write_phrases(folder: Path, count: int) -> None:
    """`count` random phrases for each instrument, with rests between the notes."""
    for index, (label, (program, bank, keys)) in enumerate(BANDS.items()):
        (folder / label).mkdir(parents=True)
        for number in range(count):
            rng, sound = np.random.default_rng([index, number]), np.zeros(PHRASE_SECONDS * RATE)
            time = rng.uniform(0, 0.3)
            while time < PHRASE_SECONDS - 0.1:
                length = float(rng.choice([0.25, 0.5]))
                note = _note(program, bank, int(rng.choice(keys)), length)
                rest = sound[round(time * RATE) :][: len(note)]
                rest += rng.uniform(0.4, 1) * note[: len(rest)]
                time += length + (rng.random() < 0.25) * rng.uniform(0.2, 0.8)
            soundfile.write(
                folder / label / f"{number:03}.flac", sound / abs(sound).max() / 2, RATE
            )


@cache
def _note(program: int, bank: int, key: int, length: float) -> Array:
    return render([Note(program, key, 0, length, bank=bank)], length + 0.5, RATE)


def phrases(name: str, count: int) -> Dataset:
    return Dataset(
        name=name,
        description="Random phrases on six instruments of a soundfont",
        sources=(Generated(partial(write_phrases, count=count)),),
        files=r"[^/]+/[^/]+\.flac",
        sha256=None,
        size=count * len(BANDS),
        licence="GPL-2.0 (the soundfont)",
        credit="rendered by this package from Tim Brechbill's TimGM6mb",
        origin="simulated",
    )


PHRASES = phrases("phrases", 50)
