"""Multitrack scores, from MIDI or MusicXML."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pretty_midi
from numpy.typing import NDArray

from icml26.errors import UserError, one_line
from icml26.files import require_file

MIDI_SUFFIXES = frozenset({".mid", ".midi"})
SCORE_SUFFIXES = MIDI_SUFFIXES | {".musicxml", ".mxl", ".xml"}
MAX_BYTES = 20_000_000
QUARTER_SECONDS = 0.5
START, END, KEY, VELOCITY = range(4)


class Part(NamedTuple):
    notes: NDArray[np.float64]
    """(N, 4): start and end in seconds, key and velocity."""
    drums: bool = False


@dataclass(frozen=True)
class Piece:
    name: str
    parts: tuple[Part, ...]

    def write(self, path: Path) -> None:
        midi = pretty_midi.PrettyMIDI()
        for part in self.parts:
            midi.instruments.append(track := pretty_midi.Instrument(0, part.drums))
            for start, end, key, velocity in part.notes.tolist():
                track.notes.append(pretty_midi.Note(int(velocity), int(key), start, end))
        with path.open("wb") as file:
            midi.write(file)


def read_piece(path: Path) -> Piece:
    require_file(path, MAX_BYTES)
    read = _midi_parts if path.suffix.lower() in MIDI_SUFFIXES else _written_parts
    try:
        with warnings.catch_warnings(action="ignore"):
            parts = tuple(part for part in read(path) if len(part.notes))
    except Exception as error:  # the parsers' errors share no base class
        cause = "truncated" if isinstance(error, EOFError) else one_line(error)[:100]
        raise UserError(f"{path}: not a readable score ({cause})") from error
    if all(part.drums for part in parts):
        raise UserError(f"{path}: holds no pitched notes")
    return Piece(path.stem, parts)


def _midi_parts(path: Path) -> Iterator[Part]:
    for track in pretty_midi.PrettyMIDI(io.BytesIO(path.read_bytes())).instruments:
        rows = [(note.start, note.end, note.pitch, note.velocity) for note in track.notes]
        yield Part(np.array(rows, dtype=float), bool(track.is_drum))


def _written_parts(path: Path) -> Iterator[Part]:
    """At 120 quarter notes a minute, without repeats or unpitched notes."""
    from music21 import converter

    # Without `forceSource`, music21 would look for a pickle of the file.
    score: Any = converter.parseFile(path, format="musicxml", forceSource=True, storePickle=False)
    for part in score.parts:
        if part.atSoundingPitch is False:
            part.toSoundingPitch(inPlace=True)
        part.stripTies(inPlace=True)
        rows = [
            (note.offset, note.offset + note.quarterLength, pitch.midi, 90)
            for note in part.flatten().notes
            for pitch in note.pitches
            if note.quarterLength
        ]
        scale = (QUARTER_SECONDS, QUARTER_SECONDS, 1, 1)
        yield Part(np.array(rows, dtype=float).reshape(-1, 4) * scale)
