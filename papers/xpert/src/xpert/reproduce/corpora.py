"""The domains and the tasks, each split by whole documents."""

import itertools
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from icml26.data import Dataset
from icml26.data.texts import ESCONV, LEGALBENCH, MTRAG, WIKITEXT
from icml26.records import read_records
from icml26.tables import read_text
from xpert.datasets import C4, CARRIED, GSM8K, SELF_INSTRUCT
from xpert.texts import read_documents

Split = Literal["train", "validation", "test"]
Data = Mapping[str, Path]
CONTRACT_CHARACTERS = 12_000


def _articles(folder: Path) -> Iterator[str]:
    """Without the spaces and marks that WikiText's tokenizer left, which are no part of English."""
    for article in re.split(r"\n \n(?= = [^=])", read_text(folder / "valid.txt")):
        text = re.sub(r" @(.)@ ", r"\1", article.replace(" <unk>", ""))
        yield re.sub(r" (?=[,.;:)]|'s\b)|(?<=\() |(?m:^ | $)", "", text).strip()


def _contracts(folder: Path) -> Iterator[str]:
    """Their beginnings, or seven long ones would be half of all the text."""
    paths = sorted((folder / "corpus").rglob("*.txt"))
    return (read_text(path)[:CONTRACT_CHARACTERS] for path in paths)


def _records(pattern: str) -> Callable[[Path], Iterator[str]]:
    return lambda folder: (d for path in sorted(folder.glob(pattern)) for d in read_documents(path))


def _instructions(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("*.jsonl")):
        for task in read_records(path):
            case = task.records("instances")[0]
            yield "\n".join(
                filter(None, [task.text("instruction"), *map(case.get, ("input", "output"))])
            )


DOMAINS: dict[str, tuple[Dataset, Callable[[Path], Iterator[str]]]] = {
    "encyclopaedia": (WIKITEXT, _articles),
    "law": (LEGALBENCH, _contracts),
    "maths": (GSM8K, _records("test.jsonl")),
    "instructions": (SELF_INSTRUCT, _instructions),
    "web": (C4, _records("*.json.gz")),
    "python": (CARRIED, _records("code.jsonl")),
    "manual": (CARRIED, _records("manual.jsonl")),
    "statistics": (CARRIED, _records("maths.jsonl")),
    "licences": (CARRIED, _records("law.jsonl")),
}


def _split_of(number: int) -> Split:
    return "validation" if number % 10 == 3 else "test" if number % 10 == 7 else "train"


def documents(data: Data, domain: str, split: Split) -> list[str]:
    dataset, read = DOMAINS[domain]
    return [text for at, text in enumerate(read(data[dataset.name])) if _split_of(at) == split]


class Example(NamedTuple):
    prompt: str
    reply: str


def topics(data: Data, split: Split) -> list[Example]:
    """Which of four collections is a passage from? A fifth of the source documents are the test."""
    passages = {}
    for task in read_records(data[MTRAG.name] / "reference.jsonl"):
        for passage in task.records("contexts"):
            source = re.sub(r"(_\d+-\d+)?-\d+-\d+$", "", passage.text("document_id"))
            tested = zlib.crc32(source.encode()) % 5 == 0
            if tested == (split == "test"):
                passages[passage.text("text")] = task.text("Collection")
    return [Example(*each) for each in passages.items()]


def dialogues(data: Data, split: Split) -> list[Example]:
    """A supporter's reply, given what the seeker has just said and the strategy to follow."""
    examples = []
    for dialogue in read_records(data[ESCONV.name] / f"{split}.jsonl"):
        for said, reply in itertools.pairwise(dialogue.records("dialog")):
            if (said.text("speaker"), reply.text("speaker")) == ("usr", "sys"):
                prompt = f"{said.text('text')}\n{reply.text('strategy')}"
                examples.append(Example(prompt, reply.text("text")))
    return examples
