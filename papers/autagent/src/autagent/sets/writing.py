"""Writes a set: clips, and `train`, `validation`, `test` and `reworded` questions about them."""

import random
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from autagent.clip import RATE, Floats
from autagent.questions import Question
from icml26.audio import Sound, encoded
from icml26.files import write_atomically
from icml26.records import write_records

SPLITS = ("train", "validation", "test")
REWORDED, LABELLED = "reworded", "labelled"
UNSEEN = 2


@dataclass(frozen=True)
class Fact:
    """Something true of a clip, among options that are all as likely beforehand."""

    kind: str
    answer: str
    options: Sequence[str]


@dataclass(frozen=True)
class Scene:
    samples: Floats
    facts: Sequence[Fact]


def write_clip(path: Path, samples: Floats) -> None:
    level = 0.7 / max(1e-6, float(np.abs(samples).max()))
    write_atomically(path, encoded(Sound(level * samples, RATE), "FLAC"))


def write_split(folder: Path, split: str, scenes: Iterable[Scene]) -> None:
    """The test questions are written again, in words that training never has."""
    wordings = tomllib.loads(files("autagent.sets").joinpath("wordings.toml").read_text("utf-8"))
    rng, asked, reworded = random.Random(split), [], []
    for number, scene in enumerate(scenes):
        write_clip(path := folder / "audio" / f"{split}-{number}.flac", scene.samples)
        for fact in scene.facts:
            wrong = sorted(set(fact.options) - {fact.answer})
            choices = (fact.answer, *rng.sample(wrong, min(3, len(wrong))))
            facets = {"category": fact.kind}
            text, name = rng.choice(wordings[fact.kind][:-UNSEEN]), f"{path.stem} {fact.kind}"
            question = Question(path, text, choices, fact.answer, name, facets).shuffled(0)
            unseen = replace(question, text=rng.choice(wordings[fact.kind][-UNSEEN:]))
            asked.append(question.row(folder))
            reworded.append(unseen.row(folder))
    write_records(folder / f"{split}.jsonl", asked)
    if split == "test":
        write_records(folder / f"{REWORDED}.jsonl", reworded)
