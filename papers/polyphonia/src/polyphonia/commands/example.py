"""`polyphonia example`."""

import json
from pathlib import Path

import numpy as np
import soundfile

from icml26.data import fetch
from icml26.examples import give_example
from polyphonia.band import RATE, Player
from polyphonia.chorales import write_chorales
from polyphonia.options import Request
from polyphonia.real_song import REAL_SONG, write_stems
from polyphonia.scores import read_piece
from polyphonia.tasks import FILE, PROMPT, SOURCE

SCORES, SECONDS = 3, 8


def _write_files(folder: Path) -> None:
    write_chorales(folder / "scores", SCORES)
    _write_trio(min((folder / "scores").iterdir()), trio := folder / "songs" / "trio")
    _write_tasks(trio, "guitar", ("bass", "drums"))
    write_stems(fetch(REAL_SONG).folder, song := folder / "songs" / "falcon-69")
    _write_tasks(song, "vocals", ("guitar", "bass", "drums"))
    (song / "CREDIT.txt").write_text(f"{REAL_SONG.credit}. {REAL_SONG.licence}.\n")


def write_example(folder: Path, as_json: bool) -> None:
    give_example(folder, _write_files, "scores, and songs with their stems and tasks", as_json)


def _write_trio(score: Path, folder: Path) -> None:
    soprano, _, _, bass, drums = (part.notes for part in read_piece(score).parts)
    parts = {"guitar": soprano, "bass": bass - np.array([0, 0, 12, 0]), "drums": drums}
    stems = {name: Player(name, notes, 0.04).play(SECONDS * RATE) for name, notes in parts.items()}
    folder.mkdir(parents=True)
    for name, sound in (stems | {"mixture": sum(stems.values())}).items():
        soundfile.write(folder / f"{name}.flac", sound, RATE)


def _write_tasks(folder: Path, stem: str, rest: tuple[str, ...]) -> None:
    requests = [Request.of(stem, to, rest) for to in ("violin", "trumpet")]
    tasks = {f"{stem}2{each.to}": {SOURCE: each.source, PROMPT: each.prompt} for each in requests}
    (folder / FILE).write_text(json.dumps(tasks, indent=2) + "\n")
