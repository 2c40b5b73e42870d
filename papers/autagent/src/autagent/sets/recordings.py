"""Questions over ESC-10's sounds and Common Voice's speech.

No two splits share a speaker or one of ESC-10's folds, which keep source recordings apart.
"""

import csv
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autagent.clip import HOP, RATE, Clip, Floats
from autagent.sets.writing import LABELLED, SPLITS, Fact, Scene, write_clip, write_split
from icml26.audio import Sound

SOUNDS = (
    *("a dog", "rain", "sea waves", "a crying baby", "a clock"),
    *("a sneeze", "a helicopter", "a chainsaw", "a rooster", "a fire"),
)
FOLDS = {LABELLED: "12", "train": "3", "validation": "4", "test": "5"}
SHARES = {"train": (0, 45), "validation": (45, 60), "test": (60, 100)}
"""Of the speakers, in percent."""
AGES = {"teens": "under twenty", "twenties": "in their twenties", "thirties": "in their thirties"}
OLDER = "forty or more"
DELAYS = (0.5, 1.0, 1.5, 2.0, 2.5)


@dataclass(frozen=True)
class Utterance:
    path: Path
    sentence: str
    age: str


def _trimmed(path: Path, seconds: float = 30) -> Floats:
    """From the first sound to the last, at a common level."""
    clip = Clip(path)
    first, last = np.flatnonzero(clip.active)[[0, -1]]
    samples = clip.samples[HOP * first : HOP * (last + 1)][: round(seconds * RATE)]
    return samples / np.abs(samples).max()


def _silence(seconds: float) -> Floats:
    return np.zeros(round(seconds * RATE), np.float32)


def _sounds(folder: Path, split: str) -> list[tuple[Path, str]]:
    paths = sorted(path for path in folder.glob("*/*.ogg") if path.name[0] in FOLDS[split])
    return [(path, SOUNDS[int(path.parent.name[:3]) - 1]) for path in paths]


def _speakers(folder: Path, language: str) -> list[Utterance]:
    """One utterance each."""
    with (folder / language / "validated.tsv").open(encoding="utf-8", newline="") as stream:
        rows = {r["client_id"]: r for r in csv.DictReader(stream, delimiter="\t", quoting=3)}
    return [
        Utterance(folder / language / "clips" / row["path"], row["sentence"], row["age"])
        for _, row in sorted(rows.items())
    ]


def _source(path: Path) -> str:
    return path.stem.split("-")[1]


def _sound_scenes(sounds: list[tuple[Path, str]], rng: random.Random) -> Iterator[Scene]:
    """In turn one sound after a silence, and two in a row. No source recording is used twice."""
    left = list({_source(path): (path, label) for path, label in sounds}.values())
    rng.shuffle(left)
    while len({label for _, label in left[:-1]}) > 1:
        (path, label), delay = left.pop(), rng.choice(DELAYS)
        delays = [f"after {each:.1f} seconds" for each in DELAYS]
        facts = [Fact("source", label, SOUNDS), Fact("start", f"after {delay:.1f} seconds", delays)]
        yield Scene(np.concatenate([_silence(delay), _trimmed(path, 4)]), facts)
        path, label = left.pop()
        other, then = left.pop(next(at for at, each in enumerate(left) if each[1] != label))
        options = [label, then, *rng.sample(sorted(set(SOUNDS) - {label, then}), 2)]
        facts = [Fact("first sound", label, options), Fact("last sound", then, options)]
        yield Scene(np.concatenate([_trimmed(path, 3), _silence(0.5), _trimmed(other, 3)]), facts)


def _long_words(sentence: str) -> list[str]:
    return sorted(set(re.findall(r"\b[a-z]{5,}\b", sentence.lower())))


def _speech_scenes(people: Sequence[Utterance], rng: random.Random) -> Iterator[Scene]:
    vocabulary = {word for each in people for word in _long_words(each.sentence)}
    for each in people:
        facts, words = [], _long_words(each.sentence)
        if words:
            facts.append(Fact("word", rng.choice(words), sorted(vocabulary - set(words))))
        if each.age:
            facts.append(Fact("age", AGES.get(each.age, OLDER), [*AGES.values(), OLDER]))
        yield Scene(_trimmed(each.path), facts)


def _halves(samples: Floats) -> list[Floats]:
    """Cut at the quietest moment of the middle third."""
    level = Clip(Sound(samples, RATE)).level
    third = len(level) // 3
    return np.split(samples, [HOP * (third + int(level[third : 2 * third].argmin()))])


def conversation(paths: Sequence[Path], rng: random.Random) -> Floats:
    """Everyone takes two turns, so that counting the turns does not give the answer."""
    turns = [half for path in paths for half in _halves(_trimmed(path))]
    rng.shuffle(turns)
    return np.concatenate([part for turn in turns for part in (turn, _silence(0.6))])


def _conversations(people: Sequence[Utterance], rng: random.Random) -> Iterator[Scene]:
    left = rng.sample(people, len(people))
    while len(left) >= 3:
        talking = [left.pop().path for _ in range(rng.randint(1, 3))]
        yield Scene(conversation(talking, rng), [Fact("speakers", str(len(talking)), "123")])


def write_recordings(folder: Path, esc10: Path, common_voice: Path) -> None:
    """English for the words, Chinese for the conversations and Indonesian for the tagger."""
    english, chinese = _speakers(common_voice, "en"), _speakers(common_voice, "zh-CN")
    english = list({each.sentence: each for each in english}.values())  # some are read by many
    for split in SPLITS:
        rng, (low, high) = random.Random(f"recordings {split}"), SHARES[split]
        readers, talkers = (
            people[low * len(people) // 100 : high * len(people) // 100]
            for people in (english, chinese)
        )
        scenes = [*_sound_scenes(_sounds(esc10, split), rng), *_speech_scenes(readers, rng)]
        scenes += _conversations(talkers, rng)
        write_split(folder, split, (scene for scene in scenes if scene.facts))
    voices = [(each.path, "speech") for each in _speakers(common_voice, "id")[:32]]
    for path, label in (*_sounds(esc10, LABELLED), *voices):
        write_clip(folder / LABELLED / label / f"{path.stem}.flac", Clip(path).samples)
