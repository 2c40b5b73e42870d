"""iKAT, PrefEval and our example, each as a benchmark with something to score against."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bespoke.benchmark import Benchmark, Query
from bespoke.example import CORPUS_FILE, people
from bespoke.layouts import load_benchmark
from bespoke.search import Result, read_corpus
from icml26.records import read_lines, read_records

PAGE_WORDS = 30


@dataclass(frozen=True)
class Selections:
    benchmark: Benchmark
    gains: list[list[int]]
    """For each query, which of its user's sessions are relevant."""
    groups: list[str]


def ikat(folder: Path) -> Selections:
    """The test turns that have a relevant statement: by NIST for 2023, the organisers for 2024.

    A query is the conversation's first utterance and the present one. The resolved utterance is not
    used, as it often quotes the very statement that is sought.
    """
    assessed = defaultdict(set)
    for name, _, statement, gain in map(str.split, read_lines(folder / "ptkb_rel_nist")):
        if int(gain):
            assessed[name].add(statement)
    queries, histories, gains, groups = [], {}, [], []
    for year in ("2023", "2024"):
        for topic in read_records(folder / f"{year}_test_topics.json"):
            number, statements, turns = (
                topic.text("number"),
                topic.get("ptkb"),
                topic.records("turns"),
            )
            histories[user := f"{year} {number}"] = list(statements.values())
            for turn in turns:
                marked = set(map(str, turn.items("ptkb_provenance")))
                relevant = (
                    assessed[f"{number}_{turn.text('turn_id')}"] if year == "2023" else marked
                )
                if any(own := [int(key in relevant) for key in statements]):
                    said = dict.fromkeys(each.text("utterance") for each in (turns[0], turn))
                    queries.append(Query(user, turn.text("turn_id"), " ".join(said)))
                    gains.append(own)
                    groups.append(user.partition("-")[0])
    return Selections(Benchmark(queries, histories), gains, groups)


def example_selections(folder: Path) -> Selections:
    benchmark = load_benchmark(folder)
    gains = [
        [int(session in person.history) for session in benchmark.histories[query.user]]
        for person, query in zip(people(), benchmark.queries, strict=True)
    ]
    return Selections(benchmark, gains, [query.user for query in benchmark.queries])


@dataclass(frozen=True)
class Choices:
    benchmark: Benchmark
    options: list[list[str]]
    answers: list[int]
    corpus: list[Result]


def _shuffled(right_first: list[list[str]]) -> tuple[list[list[str]], list[int]]:
    """The right option takes each place in turn, so that a favourite letter gains nothing."""
    rng, options, answers = random.Random(0), [], []
    for number, (right, *wrong) in enumerate(right_first):
        rng.shuffle(wrong)
        answers.append(at := number % (len(wrong) + 1))
        options.append([*wrong[:at], right, *wrong[at:]])
    return options, answers


def _prefeval_records(folder: Path) -> Iterator[tuple[dict[str, dict[str, str]], Query, list[str]]]:
    for path in sorted((folder / "persona").glob("*.json")):
        pairs = zip(read_records(path), read_records(folder / "mcq" / path.name), strict=True)
        for number, (chat, asked) in enumerate(pairs):
            query = Query(
                f"{path.stem} {number}", "1", chat.text("question"), chat.text("preference")
            )
            yield chat.get("conversation"), query, asked.items("classification_task_options")


def prefeval(folder: Path) -> Choices:
    """A session is what the user said in one turn, and the need is the stated preference.

    The corpus has a page for each question, with the start of its options in their shuffled order.
    """
    chats, queries, options = zip(*_prefeval_records(folder), strict=True)
    histories = {
        query.user: [turn["user"] for turn in chat.values()]
        for chat, query in zip(chats, queries, strict=True)
    }
    shuffled, answers = _shuffled(list(options))
    pages = zip(queries, shuffled, strict=True)
    corpus = [
        Result(query.user, "", " ".join(" ".join(own).split()[:PAGE_WORDS])) for query, own in pages
    ]
    return Choices(Benchmark(queries, histories), shuffled, answers, corpus)


def example_choices(folder: Path) -> Choices:
    options = [[point for point, _ in (person.right[0], *person.wrong)] for person in people()]
    corpus = list(read_corpus(folder / CORPUS_FILE))
    return Choices(load_benchmark(folder), *_shuffled(options), corpus)
