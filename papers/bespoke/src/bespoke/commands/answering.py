"""`run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bespoke.answers import FORMAT, Answer, read_answers
from bespoke.assistant import Answering, Assistant
from bespoke.commands.opening import first, open_model, with_queries
from bespoke.defaults import Context
from bespoke.example import CORPUS_FILE
from bespoke.retrieval import load_retriever
from bespoke.search import LocalSearch, Search, Searxng, read_corpus
from icml26 import log
from icml26.errors import UserError
from icml26.files import cache_dir, check_apart, check_writable
from icml26.llm.cache import ReplyCache
from icml26.records import write_records
from icml26.settings import with_overrides


@dataclass(frozen=True)
class Parts:
    model: str
    concurrency: int | None
    retriever: str
    corpus: Path | None
    searxng: str | None
    search: bool
    device: str


def _search(folder: Path, parts: Parts) -> Search | None:
    if sum(map(bool, (parts.corpus, parts.searxng, not parts.search))) > 1:
        raise UserError("give one of --corpus, --searxng and --no-search")
    if parts.searxng:
        return Searxng(parts.searxng, ReplyCache(cache_dir() / "bespoke-searches.sqlite"))
    if not parts.search:
        return None
    if not (corpus := parts.corpus or folder / CORPUS_FILE).exists() and not parts.corpus:
        raise UserError(f"{folder}: has no {CORPUS_FILE}; give --corpus, --searxng or --no-search")
    if not (documents := list(read_corpus(corpus))):
        raise UserError(f"{corpus}: holds no .txt or .md file")
    return LocalSearch(documents)


def run(
    folder: Path,
    out: Path,
    parts: Parts,
    contexts: Sequence[Context],
    assignments: Sequence[str],
    limit: int | None,
    as_json: bool,
) -> None:
    check_writable(out, (".jsonl",))
    check_apart(out, [parts.corpus, folder / CORPUS_FILE])
    settings, benchmark = (
        with_overrides(Answering(), assignments),
        first(with_queries(folder), limit),
    )
    if (search := _search(folder, parts)) is None and settings.noise:
        raise UserError("--noise needs a search")
    if Context.oracle in contexts and (lacking := [q for q in benchmark.queries if not q.need]):
        cause = f"{lacking[0].user}'s query {lacking[0].id} has no need, which the oracle is told"
        raise UserError(f"{folder}: {cause}; write it, or choose others with --context")
    if unknown := {query.user for query in benchmark.queries} - benchmark.histories.keys():
        log.warn(f"{folder}: has no history of {', '.join(sorted(unknown)[:5])}")
    model = open_model(parts.model, parts.concurrency, parts.device)
    assistant = Assistant(model, load_retriever(parts.retriever, parts.device), search, settings)
    answers = [
        each for kind in dict.fromkeys(contexts) for each in assistant.answer(benchmark, kind)
    ]
    _write(out, answers, as_json)


def adopt(folder: Path, path: Path | None, model: str | None, out: Path, as_json: bool) -> None:
    if model or not path:
        raise UserError("give either --model or --answers")
    check_writable(out, (".jsonl",))
    check_apart(out, [path, folder / CORPUS_FILE])
    _write(out, read_answers(path, with_queries(folder)), as_json)


def _write(out: Path, answers: Sequence[Answer], as_json: bool) -> None:
    write_records(out, ({"format": FORMAT, **vars(answer)} for answer in answers))
    if failures := [each.failure for each in answers if each.failure]:
        log.warn(
            f"{len(failures)} answers failed, and will not be scored; the first: {failures[0]}"
        )
    result = {"out": log.shown(out), "answers": len(answers), "failed": len(failures)}
    log.finish(as_json, result, f"{log.shown(out)} holds {len(answers):,} answers")
