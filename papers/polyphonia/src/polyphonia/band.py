"""Plays excerpts of a score on a soundfont, with a random instrument for each part."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icml26.soundfont import Note, render
from polyphonia.scores import END, KEY, START, Piece

RATE = 16_000
LEADS = {
    "clarinet": 71,
    "flute": 73,
    "guitar": 25,
    "organ": 19,
    "piano": 0,
    "trumpet": 56,
    "violin": 40,
    "vocals": 53,
}
"""With their General MIDI programs. Any of them can play any part but the bass and the drums."""
BASS, DRUMS = "bass", "drums"
PROGRAMS = LEADS | {BASS: 33, DRUMS: 0}
DRUM_BANK = 128
LOWEST_LEAD = 54
LONGEST_NOTE, RELEASE = 3.0, 0.12

Samples = NDArray[np.float32]


class Player(NamedTuple):
    instrument: str
    notes: NDArray[np.float64]
    """As in a `Part`, with times from the start of the excerpt."""
    level: float
    """Its RMS, whatever the instrument."""

    def play(self, samples: int) -> Samples:
        sound = np.zeros(samples, np.float32)
        for start, end, key, velocity in self.notes.tolist():
            tone = _tone(self.instrument, int(key))
            if self.instrument != DRUMS:
                held = min(round((end - start) * RATE), len(tone) - len(_FADE))
                tone = np.concatenate([tone[:held], tone[held : held + len(_FADE)] * _FADE])
            first = round(start * RATE)
            part = tone[max(0, -first) : max(0, samples - first)]
            sound[max(0, first) :][: len(part)] += velocity / 127 * part
        return sound * (self.level / max(float(sound @ sound / samples) ** 0.5, 1e-5))


def arrange(
    piece: Piece, rng: np.random.Generator, seconds: float, players: int, vary: bool = False
) -> list[Player]:
    """Up to `players` parts around a random note, each on another instrument. The first is a lead.

    `vary` also changes the key and the tempo, and at times gives one player two parts.
    """
    speed, shift = (2 ** rng.uniform(-0.4, 1.4), rng.integers(-5, 7)) if vary else (1.0, 0)
    pitched = [part.notes for part in piece.parts if not part.drums]
    anchor = pitched[rng.integers(len(pitched))]
    start = max(0, anchor[rng.integers(len(anchor)), START] / speed - seconds * rng.uniform(0, 0.7))
    leads, others = [], {}
    for index in rng.permutation(len(piece.parts)):
        part = piece.parts[index]
        notes = part.notes / (speed, speed, 1, 1) - (start, start, 0 if part.drums else -shift, 0)
        began = notes[:, START]
        notes = notes[
            (notes[:, END] > 0) & (began < 0.8 * seconds) | (began > 0) & (began < seconds)
        ]
        if not len(notes := notes[notes[:, START] > -LONGEST_NOTE / 2]):
            continue
        if part.drums:
            others[DRUMS] = notes
        elif notes[:, KEY].mean() - shift < LOWEST_LEAD:
            others[BASS] = notes
        else:
            leads.append(notes)
    if not leads:
        leads.append(others.pop(BASS))
    if vary and len(leads) > 1 and rng.random() < 0.25:
        leads.append(np.concatenate([leads.pop(), leads.pop()]))
        leads.reverse()
    names = map(str, rng.permutation(list(LEADS)))
    first, *rest = [*zip(names, leads, strict=False), *others.items()]
    chosen = [first, *(rest[index] for index in rng.permutation(len(rest))[: players - 1])]
    return [
        Player(name, _in_range(name, notes), 0.05 * 10 ** (rng.uniform(-3, 3) / 20))
        for name, notes in chosen
    ]


def _in_range(instrument: str, notes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Moved by whole octaves. All leads share one range, so that a swap keeps every pitch."""
    if instrument == DRUMS:
        return notes
    low, high = (28, 54) if instrument == BASS else (52, 87)
    keys = notes[:, KEY]
    keys = keys + 12 * np.ceil(np.maximum(low - keys, 0) / 12)
    notes[:, KEY] = keys - 12 * np.ceil(np.maximum(keys - high, 0) / 12)
    return notes


_FADE = (np.linspace(1, 0, round(RELEASE * RATE)) ** 3).astype(np.float32)


@cache
def _tone(instrument: str, key: int) -> Samples:
    """One long note, to be cut to length: rendering each length would outlast the training."""
    seconds, bank = (1.0, DRUM_BANK) if instrument == DRUMS else (LONGEST_NOTE, 0)
    return render([Note(PROGRAMS[instrument], key, 0, seconds, bank=bank)], seconds, RATE)
