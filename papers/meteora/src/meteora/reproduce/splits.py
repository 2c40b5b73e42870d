"""Splits each benchmark by document."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from icml26.settings import Settings
from meteora.benchmark_files import read_benchmark
from meteora.examples import Benchmark, merge, shuffled

Share = Annotated[float, Field(ge=0, lt=1)]


class Part(Settings):
    dataset: str
    file: str
    documents: PositiveInt | None = None
    questions: PositiveInt | None = None
    """At most this many about each document."""
    test: Share = 0.1
    validation: Share = 0.1
    withheld: Share = 0
    """The share of the distinct questions that tuning never sees, where documents share them."""


@dataclass(frozen=True)
class Split:
    training: Benchmark
    validation: Benchmark
    test: Benchmark


@lru_cache(maxsize=8)
def split_part(name: str, part: Part, folder: Path) -> Split:
    whole = read_benchmark(folder / part.file).prefixed(f"{name}:")
    names = whole.shuffled_names()[: part.documents]
    tested = max(1, round(part.test * len(names)))
    validated = tested + round(part.validation * len(names))
    questions = shuffled({example.question for example in whole.examples}, str)
    withheld = set(questions[: round(part.withheld * len(questions))])
    allowed = whole.keeping(e for e in whole.examples if e.question not in withheld)
    return Split(
        allowed.within(names[validated:]).capped(part.questions),
        allowed.within(names[tested:validated]).capped(part.questions),
        whole.within(names[:tested]).capped(part.questions),
    )


def split_suite(parts: Mapping[str, Part], data: Mapping[str, Path]) -> Split:
    """The parts together. A document's name begins with its part's and a colon."""
    splits = [split_part(name, part, data[part.dataset]) for name, part in parts.items()]
    return Split(
        merge([split.training for split in splits]),
        merge([split.validation for split in splits]),
        merge([split.test for split in splits]),
    )


def part_of(document: str) -> str:
    return document.partition(":")[0]
