"""A multiple-choice question about a story, and the JSON Lines form in which we save it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.records import write_records

FORMAT = 1
Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    story: str
    question: str
    choices: tuple[str, ...]
    answer: int
    """The position of the right choice."""
    group: str
    """Shared by the items that are not independent, such as one story's."""
    type: str = ""
    order: int | None = None
    """How deeply the beliefs are nested; 0 asks about the world."""
    cues: tuple[Span, ...] = ()
    """The stretches of the story on which the answer turns."""
    trace: str = ""
    """Reasoning that leads to the answer."""
    twin_of: str = ""
    """The id of the item of which this is a counterfactual."""
    images: tuple[Path, ...] = ()
    evaluation_only: str = ""
    """The name of its data set, if the makers ask that nothing be trained on it."""

    @property
    def solution(self) -> str:
        return self.choices[self.answer]


def write_items(path: Path, items: Iterable[Item]) -> None:
    """Images are named relative to the file, so that its folder can be moved."""

    def record(item: Item) -> dict[str, Any]:
        fields = {"format": FORMAT, **{name: getattr(item, name) for name in item.__slots__}}
        images = [Path(os.path.relpath(each, path.parent)).as_posix() for each in item.images]
        fields |= {"answer": item.solution, "images": images}
        return {name: value for name, value in fields.items() if value or value == 0}

    write_records(path, map(record, items))
