"""What the laptop models learn from: short multitrack clips, rendered or recorded."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from icml26 import UserError, log
from icml26.audio import audio_seconds, read_span
from polyphonia.band import PROGRAMS, RATE, Samples, arrange
from polyphonia.scores import SCORE_SUFFIXES, Piece, read_piece
from polyphonia.stems import label_of, stem_files

PLAYERS = {1: 0.25, 2: 0.45, 3: 0.3}
"""How often a clip has so many instruments."""
AUDIBLE = 1e-3
TRIES = 50

Clip = dict[str, Samples]
"""Each instrument's stem."""


@dataclass(frozen=True)
class Song:
    """Recorded stems that start together, with the length of each in seconds."""

    stems: dict[Path, float]

    def draw(self, rng: np.random.Generator, samples: int, players: int) -> Clip:
        seconds, paths = samples / RATE, list(self.stems)
        start = rng.uniform(0, max(0, max(self.stems.values()) - seconds))
        clip: Clip = {}
        for path in (paths[index] for index in rng.permutation(len(paths))):
            if start < self.stems[path] - 0.01 and len(clip) < players:
                sound = read_span(path, start, seconds).resampled(RATE).samples[:samples]
                if sound.std() > AUDIBLE:
                    clip.setdefault(label_of(path), np.zeros(samples, np.float32))
                    clip[label_of(path)][: len(sound)] += sound
        return clip


@dataclass(frozen=True)
class Music:
    pieces: Sequence[Piece]
    songs: Sequence[Song] = ()

    @classmethod
    def read(cls, places: Sequence[Path]) -> tuple[Self, list[str]]:
        """Scores, and folders of stems, at any depth. Also why any file was skipped."""
        songs: list[Song] = []
        pieces, skipped = [], []
        for place in places:
            if not place.is_dir():
                pieces.append(read_piece(place))
                continue
            found, below = len(pieces) + len(songs), _visible(place)
            for path in log.track(below, "reading"):
                try:
                    if path.is_dir() and (files := stem_files(path)):
                        songs.append(Song({file: audio_seconds(file) for file in files}))
                    elif path.is_file() and path.suffix.lower() in SCORE_SUFFIXES:
                        pieces.append(read_piece(path))
                except UserError as error:
                    skipped.append(str(error))
            if found == len(pieces) + len(songs):
                raise UserError(skipped[-1] if skipped else f"{place}: holds no scores or stems")
        return cls(pieces, songs), skipped

    @property
    def labels(self) -> tuple[str, ...]:
        recorded = {label_of(path) for song in self.songs for path in song.stems}
        return tuple(sorted(recorded.union(PROGRAMS if self.pieces else ())))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for piece in self.pieces:
            for part in piece.parts:
                digest.update(part.notes.tobytes())
        for song in self.songs:
            digest.update(repr([(path.name, path.stat().st_size) for path in song.stems]).encode())
        return digest.hexdigest()[:16]

    def draw(self, rng: np.random.Generator, samples: int) -> Clip:
        """One clip on its own. Nothing here makes a second version of a clip: no edit pairs."""
        for _ in range(TRIES):
            players = int(rng.choice(list(PLAYERS), p=list(PLAYERS.values())))
            index = int(rng.integers(len(self.pieces) + len(self.songs)))
            if index < len(self.pieces):
                band = arrange(self.pieces[index], rng, samples / RATE, players, vary=True)
                clip = {player.instrument: player.play(samples) for player in band}
            else:
                clip = self.songs[index - len(self.pieces)].draw(rng, samples, players)
            if clip:
                return clip
        raise UserError(f"the music is silent in {TRIES} clips in a row")


def _visible(folder: Path) -> list[Path]:
    below = sorted(folder.rglob("*"))
    hidden = (".", "__MACOSX")
    return [folder] + [
        path
        for path in below
        if not any(part.startswith(hidden) for part in path.relative_to(folder).parts)
    ]
