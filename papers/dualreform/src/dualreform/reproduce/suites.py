"""The conversations of each suite, split into training, validation and test."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from dualreform.corpus import Passage, read_corpus
from dualreform.datasets import CAST, GEOGRAPHY, INSCIT, TOPIOCQA
from dualreform.logs import Logs, read_logs
from dualreform.training import starter_logs
from dualreform.turns import Qrels, Turn
from icml26.data.texts import MTRAG, WIKITEXT
from icml26.tables import read_text

Source = Literal["geography", "inscit+mtrag", "topiocqa"]
DATA = {
    "geography": (GEOGRAPHY,),
    "inscit+mtrag": (INSCIT, MTRAG, CAST, WIKITEXT),
    "topiocqa": (TOPIOCQA,),
}
SPLITS = ("train", "validation", "test")
SHORT_RESPONSE_WORDS = 5
SHORTEST_DISTRACTOR = 30  # words


@dataclass(frozen=True)
class Splits:
    turns: Mapping[str, Sequence[Turn]]
    gold: Qrels

    def judged(self, split: str) -> list[Turn]:
        return [turn for turn in self.turns[split] if turn.id in self.gold]


def split_of(conversation: str) -> str:
    """30%, 15% and 55% of the conversations. Small differences need a large test set."""
    point = int(hashlib.sha256(conversation.encode()).hexdigest()[:8], 16) / 16**8
    return "train" if point < 0.3 else "validation" if 0.45 <= point < 0.6 else "test"


def load_splits(source: Source, data: Mapping[str, Path], limit: int | None) -> Splits:
    """`limit` is the most turns to keep of each split."""
    if source == "geography":
        parts = {name: read_logs(data[GEOGRAPHY.name] / f"{name}.jsonl") for name in SPLITS}
        turns = {name: logs.turns for name, logs in parts.items()}
        gold = {turn: grades for logs in parts.values() for turn, grades in logs.qrels.items()}
    elif source == "topiocqa":
        known, dev = (read_logs(data[source] / f"topiocqa_{n}.json") for n in ("train", "dev"))
        held = sorted({turn.conversation for turn in known.turns})[::50]
        # Conversations are numbered from 1 in both files.
        test = [replace(turn, id=f"dev-{turn.id}") for turn in dev.turns]
        turns = {
            "train": [turn for turn in known.turns if turn.conversation not in held],
            "validation": [turn for turn in known.turns if turn.conversation in held],
            "test": test,
        }
        gold = known.qrels | {f"dev-{turn}": grades for turn, grades in dev.qrels.items()}
    else:
        logs = real_logs(data)
        turns = {
            name: [t for t in logs.turns if split_of(t.conversation) == name] for name in SPLITS
        }
        gold = logs.qrels
    return Splits({name: kept[:limit] for name, kept in turns.items()}, gold)


def load_passages(source: Source, data: Mapping[str, Path]) -> Iterable[Passage]:
    if source == "geography":
        return read_corpus(data[GEOGRAPHY.name])
    if source == "topiocqa":
        return read_corpus(data[source] / "full_wiki_segments.tsv")
    return [*real_logs(data).passages.values(), *distractors(data[WIKITEXT.name] / "valid.txt")]


def load_warm_up(source: Source, data: Mapping[str, Path]) -> Logs:
    if CAST in DATA[source]:
        return read_logs(sorted(data[CAST.name].glob("202*.json")))
    return starter_logs()


def real_logs(data: Mapping[str, Path]) -> Logs:
    return read_logs([data[INSCIT.name] / "dev.json", data[MTRAG.name] / "reference.jsonl"])


def distractors(wikitext: Path) -> Iterator[Passage]:
    for number, line in enumerate(read_text(wikitext).splitlines()):
        if len(line.split()) >= SHORTEST_DISTRACTOR:
            yield Passage(f"wikitext-{number}", " ".join(line.replace("<unk>", "").split()))


def elliptical(turn: Turn) -> Turn:
    """The stress test: a response keeps its first few words that nobody has said yet."""
    said = set(re.findall(r"\w+", " ".join([*turn.history, turn.query]).casefold()))
    new = [word for word in re.findall(r"\w+", turn.response) if word.casefold() not in said]
    return replace(turn, response=" ".join(new[:SHORT_RESPONSE_WORDS]))
