"""The graphs and questions of each suite, split by topic entity."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from icml26.data import Dataset
from kbqar1.datasets import GRAILQA, PATHQUESTION, WC2014, WORLD
from kbqar1.questions import Question, read_questions, split_of
from kbqar1.world_questions import GRAPH_FILE, NEW_WORDING, SEEN

SPLITS = ("train", "validation", "test")
POSITIONS = frozenset({"Forward", "Midfielder", "Defender", "Goalkeeper"})

PartName = Literal["world", "PQ-2H", "PQ-3H", "WC-C", "GrailQA"]


@dataclass(frozen=True)
class Part:
    dataset: Dataset
    graph: str | None
    """None for Freebase, which must be at an endpoint."""
    questions: str = ""


PARTS: dict[PartName, Part] = {
    "world": Part(WORLD, GRAPH_FILE),
    "PQ-2H": Part(PATHQUESTION, "2H-kb.txt", "PQ-2H.txt"),
    "PQ-3H": Part(PATHQUESTION, "3H-kb.txt", "PQ-3H.txt"),
    "WC-C": Part(WC2014, "WC2014.txt", "WC-C.txt"),
    "GrailQA": Part(GRAILQA, None),
}


def topics(question: Question) -> list[str]:
    """WC2014's four positions are in most of its questions, so they count as no topic."""
    return [name for name, _ in question.entities if name not in POSITIONS] or [question.text]


def topic(question: Question) -> str:
    return topics(question)[0]


def wording(question: Question) -> str:
    text = question.text.casefold()
    for name, _ in question.entities:
        text = re.sub(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", "…", text)
    return text


def _marked(questions: list[Question], training: list[Question]) -> Iterator[Question]:
    known = set(map(wording, training))
    return (replace(q, kind=SEEN if wording(q) in known else NEW_WORDING) for q in questions)


def load_part(
    name: PartName, data: Mapping[str, Path], most: int | None
) -> dict[str, list[Question]]:
    """Each split's questions: at most `most` for training, and half as many of the others."""
    part = PARTS[name]
    folder = data[part.dataset.name]
    if name == "world":
        splits = {split: read_questions(folder / f"{split}.jsonl") for split in SPLITS}
    elif name == "GrailQA":
        known, test = (read_questions(folder / f"grailqa_v1.0_{n}.json") for n in ("train", "dev"))
        splits = {
            "train": [each for each in known if split_of(topic(each)) != "validation"],
            "validation": [each for each in known if split_of(topic(each)) == "validation"],
            "test": test,
        }
    else:
        every = list({each.text: each for each in read_questions(folder / part.questions)}.values())
        random.Random(0).shuffle(every)
        # A question whose two topics fall in different splits is in none.
        splits = {s: [q for q in every if set(map(split_of, topics(q))) == {s}] for s in SPLITS}
    training = splits.pop("train")[:most]
    held = {split: questions[: most and most // 2] for split, questions in splits.items()}
    if part.questions:
        held = {split: list(_marked(questions, training)) for split, questions in held.items()}
    return {"train": training, **held}


def datasets_of(parts: Iterable[PartName]) -> list[Dataset]:
    return list(dict.fromkeys(PARTS[name].dataset for name in parts))
