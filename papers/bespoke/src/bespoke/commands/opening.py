"""What several commands open in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bespoke.answers import Answer
from bespoke.benchmark import Benchmark
from bespoke.defaults import CONCURRENCY
from bespoke.judging.verdicts import Verdict
from bespoke.layouts import load_benchmark
from icml26 import log
from icml26.errors import UserError
from icml26.llm import SERVER_PREFIX, LanguageModel, load_model

LOCAL_BATCH = 8
Entry = TypeVar("Entry", Answer, Verdict)


def with_queries(folder: Path) -> Benchmark:
    if not (benchmark := load_benchmark(folder)).queries:
        raise UserError(f"{folder}: has no queries yet; write some with `bespoke annotate`")
    return benchmark


def first(benchmark: Benchmark, limit: int | None) -> Benchmark:
    return replace(benchmark, queries=benchmark.queries[:limit])


def open_model(name: str, concurrency: int | None, device: str) -> LanguageModel:
    usual = CONCURRENCY if name.startswith(SERVER_PREFIX) else LOCAL_BATCH
    return load_model(name, device, concurrency or usual)


def joined(files: Mapping[Path, Sequence[Entry]]) -> list[Entry]:
    """Where two files hold a system of one name, every name gets its file's in front."""
    names = [name for entries in files.values() for name in {each.system for each in entries}]
    if len(set(names)) == len(names):
        return [entry for entries in files.values() for entry in entries]
    return [
        replace(entry, system=f"{log.shown(path)}: {entry.system}")
        for path, entries in files.items()
        for entry in entries
    ]
