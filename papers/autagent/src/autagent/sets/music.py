"""Short tunes and repeated notes, rendered from a soundfont so that every answer is known."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from autagent.clip import RATE, Floats
from autagent.sets.writing import LABELLED, SPLITS, Fact, Scene, write_clip, write_split
from autagent.tools.music import TRIADS, note_name
from icml26.soundfont import Note, render
from icml26.tonality import NOTES

INSTRUMENTS = {"piano": 0, "organ": 19, "guitar": 24, "violin": 40, "trumpet": 56, "flute": 73}
TEMPOS = range(80, 160, 10)
VOLUMES = {"It gets louder": 14, "It gets quieter": -14, "It stays the same": 0}
METRES = {"three-four": 3, "four-four": 4}
# Each chord of a mode: its root's semitones above the tonic, and its own mode.
DEGREES = {
    "major": ((0, "major"), (5, "major"), (7, "major"), (9, "minor"), (2, "minor")),
    "minor": ((0, "minor"), (5, "minor"), (7, "major"), (8, "major"), (3, "major")),
}
DRUMS, KICK, SNARE = 128, 36, 38
SECONDS = 7.0
EXAMPLE_CLIPS = (10, 2, 3)


def tune(
    chords: Sequence[tuple[int, str]], tempo: float, metre: int, program: int, seconds: float
) -> Floats:
    """A chord a bar, struck on every beat over its root and a drum."""
    beat, notes = 60 / tempo, []
    for count in range(int(seconds / beat) + 1):
        (root, mode), start = chords[count // metre % len(chords)], count * beat
        triad = [55 + (root + step - 55) % 12 for step in (0, 3 + (mode == "major"), 7)]
        notes += [Note(program, key, start, 0.9 * beat, 85) for key in (*triad, 48 + root % 12)]
        notes.append(Note(0, SNARE if count % metre else KICK, start, 0.1, 70, DRUMS))
    return render(notes, seconds, RATE)


def _song(rng: random.Random, instrument: str) -> Scene:
    tonic, mode, tempo = rng.randrange(12), rng.choice(list(DEGREES)), rng.choice(TEMPOS)
    volume, metre = rng.choice(list(VOLUMES)), rng.choice(list(METRES))
    home, *others = DEGREES[mode]
    first, second = rng.sample(others, 2)
    degrees = rng.choice([(home, first, home, second), (first, home, second, home)])
    chords = [((tonic + step) % 12, kind) for step, kind in degrees]
    samples = tune(chords, tempo, METRES[metre], INSTRUMENTS[instrument], SECONDS)
    samples *= 10 ** (np.linspace(0, VOLUMES[volume], len(samples), dtype=np.float32) / 20)
    key, speed = f"{NOTES[tonic]} {mode}", f"{tempo} beats per minute"
    speeds = [f"{each} beats per minute" for each in TEMPOS]
    keys = key, rng.choice(_apart(key, TRIADS))
    paces = speed, rng.choice(_apart(speed, speeds))
    opening = f"{NOTES[chords[0][0]]} {chords[0][1]}"
    facts = [
        Fact("tempo", speed, speeds),
        Fact("key", key, list(TRIADS)),
        Fact("first chord", opening, list(TRIADS)),
        Fact("tempo and key", f"{key}, {speed}", [f"{a}, {b}" for a in keys for b in paces]),
        Fact("volume", volume, list(VOLUMES)),
        Fact("metre", metre, list(METRES)),
        Fact("instrument", instrument, list(INSTRUMENTS)),
    ]
    return Scene(samples, rng.sample(facts, 3))


def _apart(answer: str, options: Iterable[str]) -> list[str]:
    return [each for each in options if each != answer]


def _notes(rng: random.Random, instrument: str) -> Scene:
    key, times, gap = rng.randrange(55, 80), rng.randint(1, 4), rng.uniform(1.3, 1.7)
    played = [Note(INSTRUMENTS[instrument], key, 0.2 + gap * at, 0.4) for at in range(times)]
    counts = ["1 time", "2 times", "3 times", "4 times"]
    facts = [
        Fact("note", note_name(key), [*map(note_name, range(55, 80))]),
        Fact("repeats", counts[times - 1], counts),
        Fact("instrument", instrument, list(INSTRUMENTS)),
    ]
    return Scene(render(played, SECONDS, RATE), facts)


def _scenes(name: str, count: int) -> Iterator[tuple[str, Scene]]:
    rng, instruments = random.Random(f"music {name}"), list(INSTRUMENTS)
    for number in range(count):
        instrument = instruments[number % len(instruments)]
        yield instrument, (_notes if number % 5 == 4 else _song)(rng, instrument)


def write_music(folder: Path, clips: Sequence[int], labelled: int) -> None:
    """So many clips for each split, and others by instrument, on which to train a tagger."""
    for split, count in zip(SPLITS, clips, strict=True):
        write_split(folder, split, (scene for _, scene in _scenes(split, count)))
    for number, (instrument, scene) in enumerate(_scenes(LABELLED, labelled)):
        write_clip(folder / LABELLED / instrument / f"{number}.flac", scene.samples)


def write_example(folder: Path) -> None:
    write_music(folder, EXAMPLE_CLIPS, labelled=12)
