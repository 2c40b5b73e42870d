"""Chooses the sessions that bear on a query, and writes what the assistant is told of its user."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from bespoke.benchmark import Query
from bespoke.defaults import Context, Expansion, Selection
from bespoke.retrieval import Retriever
from icml26 import log
from icml26.errors import UserError
from icml26.llm import LanguageModel, Sampling
from icml26.settings import Settings

Histories = Mapping[str, Sequence[str]]

EXPANSIONS = {
    Expansion.reasoning: (
        "A user asks: {query}\n\nThink step by step about which of this person's circumstances, "
        "interests and tastes would change the best answer. Do not answer the question."
    ),
    Expansion.pseudo_history: (
        "A user asks: {query}\n\nWrite a few short things that this user may have said about "
        "themselves, or searched for, in the weeks before. Write as the user."
    ),
}
STATIC = (
    "A user wrote the following.\n\n{history}\n\nDescribe this user's circumstances, what they "
    "prefer and dislike, and the depth, tone and style of answer that suit them."
)
QUERY_AWARE = (
    "A user wrote the following.\n\n{history}\n\nNow they ask: {query}\n\nDescribe what this user "
    "prefers and dislikes that matters for this question, and the depth, tone and style of answer "
    "that suit them."
)


class Remembering(Settings):
    selection: Selection = Selection.relevant
    expansion: Expansion = Expansion.none
    sessions: PositiveInt = 10
    """How many are selected."""
    characters: int = Field(default=60_000, ge=200)
    """The most history in one prompt."""
    max_tokens: PositiveInt = 2000
    """Of an expansion or a profile."""
    seed: NonNegativeInt = 0


class Memory:
    def __init__(
        self, model: LanguageModel, retriever: Retriever, settings: Remembering | None = None
    ) -> None:
        self._model, self._retriever, self._settings = model, retriever, settings or Remembering()

    def rank(self, queries: Sequence[Query], histories: Histories) -> list[list[int]]:
        """For each query, the positions of its user's sessions, the most useful first."""
        settings, rankings = self._settings, []
        for query in queries:
            order = list(range(len(histories.get(query.user, ()))))[::-1]
            if settings.selection is Selection.random:
                random.Random(f"{settings.seed} {query.key}").shuffle(order)
            rankings.append(order)
        if settings.selection is not Selection.relevant:
            return rankings
        texts, by_user = self._expanded(queries), defaultdict(list)
        for at, query in enumerate(queries):
            if rankings[at]:
                by_user[query.user].append(at)
        for user, places in by_user.items():
            scores = self._retriever.scores([texts[at] for at in places], histories[user])
            for at, row in zip(places, scores, strict=True):
                rankings[at].sort(key=(-np.asarray(row)).__getitem__)  # on a tie, the newer
        return rankings

    def _expanded(self, queries: Sequence[Query]) -> list[str]:
        if self._settings.expansion is Expansion.none:
            return [query.text for query in queries]
        prompt = EXPANSIONS[self._settings.expansion]
        written = self._write([prompt.format(query=query.text) for query in queries])
        return [f"{query.text} {more}" for query, more in zip(queries, written, strict=True)]

    def contexts(self, queries: Sequence[Query], histories: Histories, kind: Context) -> list[str]:
        if kind is Context.none:
            return [""] * len(queries)
        if kind is Context.oracle:
            if lacking := next((query for query in queries if not query.need), None):
                raise UserError(f"{lacking.user}'s query {lacking.id} has no need for the oracle")
            return [query.need for query in queries]
        sessions = [histories.get(query.user, ()) for query in queries]
        if kind.startswith("selected"):
            best = (each[: self._settings.sessions] for each in self.rank(queries, histories))
            # The best comes last, as the newest does in a whole history, and is the last to be cut.
            sessions = [
                [own[at] for at in each[::-1]] for own, each in zip(sessions, best, strict=True)
            ]
        if kind.endswith("history"):
            return self._raw(sessions)
        return self._profiles(queries, sessions, QUERY_AWARE if "query" in kind else STATIC)

    def _raw(self, sessions: Sequence[Sequence[str]]) -> list[str]:
        most, whole = self._settings.characters, ["\n\n".join(each) for each in sessions]
        if cut := [len(text) for text in whole if len(text) > most]:
            log.warn(
                f"{len(cut)} histories were cut to their last {most:,} characters, "
                f"{most * len(cut) / sum(cut):.0%} of them; memory.characters sets that"
            )
        return [text[-most:] for text in whole]

    def _parts(self, sessions: Sequence[str]) -> list[str]:
        """Whole sessions, packed from the last one back into texts that each fit a prompt."""
        most, parts = self._settings.characters, list[str]()
        for session in reversed(sessions):
            if parts and len(parts[-1]) + len(session) + 2 <= most:
                parts[-1] = f"{session}\n\n{parts[-1]}"
            else:
                parts.append(session[:most])
        return parts[::-1]

    def _profiles(
        self, queries: Sequence[Query], sessions: Sequence[Sequence[str]], prompt: str
    ) -> list[str]:
        """A history too long for one prompt is described in parts, and then the descriptions."""
        pending = {at: self._parts(each) for at, each in enumerate(sessions) if each}
        profiles, half = [""] * len(queries), self._settings.characters // 2 - 1
        while pending:
            asked = [
                prompt.format(history=part, query=queries[at].text)
                for at, parts in pending.items()
                for part in parts
            ]
            written = iter(self._write(asked))
            for at, parts in list(pending.items()):
                notes = [next(written) for _ in parts]
                profiles[at], pending[at] = notes[0], self._parts([note[:half] for note in notes])
                if len(notes) == 1:
                    del pending[at]
        return profiles

    def _write(self, prompts: Sequence[str]) -> list[str]:
        """A text that was cut short still helps. None at all would be another variant."""
        replies = self._model.generate(prompts, Sampling(self._settings.max_tokens))
        if any(not reply.answer and reply.finish == "length" for reply in replies):
            raise UserError(f"{self._model.name}: spent all of memory.max_tokens on reasoning")
        if empty := sum(not reply.answer for reply in replies):
            log.warn(f"{self._model.name} wrote nothing for {empty} profiles or expansions")
        return [reply.answer for reply in replies]
