"""Puts an audio model through the caption or the QA task, keeping each answer as it comes."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from icml26 import log
from icml26.audio import encoded
from icml26.errors import UserError
from icml26.hub import ModelUnavailable
from icml26.llm import LanguageModel, Message, Reply, Sampling
from icml26.llm.cache import ReplyCache
from mecat_bench.clips import read_clip
from mecat_bench.references import Benchmark
from mecat_bench.tasks import TEXT

MAX_SECONDS = 600
PROMPTS = {
    "long": "Describe this audio in one or two sentences.",
    "short": "Caption this audio in at most 15 words.",
    "speech": "Write a caption for the speech in this audio.",
    "music": "Write a caption for the music in this audio.",
    "sound": "Write a caption for the sounds in this audio other than speech and music.",
    "environment": "Write a caption for the acoustic environment and the quality of this audio.",
}


@dataclass(frozen=True)
class Query:
    key: str
    aspect: str
    audio: Path
    prompt: str


Listener = Callable[[Sequence[Query]], Iterable[str | None]]
"""Answers queries in order. None or no text marks a refused or cut-off reply."""


def caption_queries(clips: Mapping[str, Path], prompts: Mapping[str, str]) -> list[Query]:
    return [
        Query(key, aspect, path, prompt)
        for key, path in clips.items()
        for aspect, prompt in prompts.items()
    ]


def question_queries(clips: Mapping[str, Path], benchmark: Benchmark) -> list[Query]:
    if benchmark.task != "qa":
        raise UserError(f"{benchmark.name}: holds no questions")
    queries = [
        Query(entry.key, TEXT, clips[entry.clip], entry.question)
        for entry in benchmark.entries
        if entry.clip in clips
    ]
    if not queries:
        raise UserError(
            f"{benchmark.name}: no question is about these clips; "
            f"the first wants a file named {benchmark.entries[0].clip}"
        )
    if unasked := len(benchmark.entries) - len(queries):
        log.warn(f"{benchmark.name}: {unasked:,} question(s) have no sound file, and are not asked")
    return queries


def function_listener(function: Callable[[Path, str], str | None]) -> Listener:
    def listen(queries: Sequence[Query]) -> Iterator[str | None]:
        for query in queries:
            answer = function(query.audio, query.prompt)
            if not isinstance(answer, str | None):
                raise UserError(
                    f"{query.audio}: the model gave a {type(answer).__name__}, not text"
                )
            yield answer

    return listen


def chat_listener(model: LanguageModel, max_tokens: int) -> Listener:
    def ask(some: Sequence[Query]) -> list[Reply]:
        paths = {query.audio for query in some}
        sounds = {path: encoded(read_clip(path, MAX_SECONDS), "WAV") for path in paths}
        prompts = [[Message("user", query.prompt, sounds[query.audio])] for query in some]
        try:
            return model.generate(prompts, Sampling(max_tokens))
        except ModelUnavailable:
            raise
        except UserError as error:
            if len(some) == 1:
                raise UserError(f"{some[0].audio}: {error}") from error
        # One at a time finds the clip at fault. The model's cache holds what was already answered.
        return [reply for query in some for reply in ask([query])]

    def listen(queries: Sequence[Query]) -> Iterator[str | None]:
        waiting = iter(queries)
        while some := list(itertools.islice(waiting, 8 * model.batch_size)):
            yield from (reply.answer if reply.finish == "stop" else None for reply in ask(some))

    return listen


def ask_all(
    listener: Listener, name: str, queries: Sequence[Query], journal: ReplyCache
) -> dict[Query, str]:
    """The whole answers. The journal knows them by model, key, prompt and the sound's content."""

    @cache
    def fingerprint(path: Path) -> str:
        read_clip(path, MAX_SECONDS)  # a bad file is found before anything is paid for
        return hashlib.sha256(path.read_bytes()).hexdigest()

    entries = {q: json.dumps([name, q.key, q.prompt, fingerprint(q.audio)]) for q in queries}
    answers = {query: journal.get(entry) for query, entry in entries.items()}
    pending = [query for query in queries if answers[query] is None]
    if resumed := len(queries) - len(pending):
        log.info(f"resuming: {resumed:,} of {len(queries):,} answers are already in")
    for query, answer in zip(log.track(pending, "answers"), listener(pending), strict=True):
        if answer and answer.strip():
            answers[query] = " ".join(answer.encode(errors="replace").decode().split())
            journal.put(entries[query], answers[query])
    return {query: answer for query, answer in answers.items() if answer is not None}


def by_key(answers: Mapping[Query, str]) -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = {}
    for query, answer in answers.items():
        texts.setdefault(query.key, {})[query.aspect] = answer
    return texts
