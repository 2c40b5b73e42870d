"""A search-augmented assistant, under any variant of user context."""

from collections.abc import Sequence

from pydantic import Field, PositiveInt

from bespoke.answers import Answer, cleaned
from bespoke.benchmark import Benchmark, Query
from bespoke.defaults import Context
from bespoke.history import Memory, Remembering
from bespoke.retrieval import Retriever
from bespoke.search import Result, Search, with_noise
from icml26 import log
from icml26.llm import LanguageModel, Sampling
from icml26.settings import Settings

REQUEST = "Answer the question in the way that suits this user. Ask no question in return."
FAILURES = {"stop": "", "length": "cut off; raise max_tokens", "refused": "the model refused"}


class Answering(Settings):
    memory: Remembering = Remembering()
    results: PositiveInt = 10
    """Of each search."""
    noise: float = Field(default=0, ge=0, le=1)
    max_tokens: PositiveInt = 4000


class Assistant:
    def __init__(
        self,
        model: LanguageModel,
        retriever: Retriever,
        search: Search | None,
        settings: Answering | None = None,
    ) -> None:
        self._model, self._search, self._settings = model, search, settings or Answering()
        self._memory = Memory(model, retriever, self._settings.memory)

    def briefings(self, benchmark: Benchmark, context: Context) -> list[str]:
        """For each query: its search results, what is known of its user, and the query."""
        queries, settings = benchmark.queries, self._settings
        found = [
            self._search.find(query.text, settings.results) if self._search else []
            for query in log.track(queries, "searching")
        ]
        found = with_noise(found, settings.noise, settings.memory.seed)
        known = self._memory.contexts(queries, benchmark.histories, context)
        return [_briefing(*each) for each in zip(queries, known, found, strict=True)]

    def answer(self, benchmark: Benchmark, context: Context, system: str = "") -> list[Answer]:
        prompts = [f"{briefing}\n\n{REQUEST}" for briefing in self.briefings(benchmark, context)]
        replies, answers = self._model.generate(prompts, Sampling(self._settings.max_tokens)), []
        for query, reply in zip(benchmark.queries, replies, strict=True):
            text, urls = cleaned(reply.text)
            failure = FAILURES[reply.finish] or ("" if text else "the response is empty")
            answers.append(Answer(system or context.value, *query.key, text, urls, failure))
        return answers


def _briefing(query: Query, known: str, results: Sequence[Result]) -> str:
    listed = (
        " ".join(filter(None, (f"[{number}]", each.title and f"{each.title}:", each.text)))
        for number, each in enumerate(results, 1)
    )
    parts = {"Search results": "\n".join(listed), "About the user": known, "Question": query.text}
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)
