"""A language model in its two roles: it rewrites queries, and it refines responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import PositiveInt

from dualreform.prompts import EXAMPLES, Context, refinement_question, rewriting_prompt
from dualreform.turns import Turn
from icml26.llm import LanguageModel, Sampling, load_model
from icml26.models import ModelStore
from icml26.records import tidy
from icml26.settings import Settings

STORE = ModelStore("dualreform", format=1)
ADAPTER_FOLDER = "adapter"
PROMPTED = "prompted:"
BATCH_SIZE = 48


class Style(Settings):
    """What a rewriter reads and how much it writes."""

    context: Context = Context()
    max_tokens: PositiveInt = 40

    def prompted(self) -> "Style":
        context = self.context.model_copy(update={"examples": len(EXAMPLES)})
        return self.model_copy(update={"context": context})


class Saved(Settings):
    """A trained rewriter's config.json."""

    base: str
    style: Style
    trained_on: tuple[str, ...] = ()
    """The fingerprints of its training turns."""
    history: tuple[dict[str, float], ...] = ()
    """What each round measured."""


@dataclass(frozen=True)
class Rewriter:
    model: LanguageModel
    style: Style
    trained_on: frozenset[str] = frozenset()

    @classmethod
    def load(cls, name: str | Path, device: str = "auto", cache: bool = False) -> "Rewriter":
        """A trained rewriter's folder or name, or `prompted:` and any language model's name."""
        if str(name).startswith(PROMPTED):
            return cls.prompted(str(name).removeprefix(PROMPTED), Style(), device, cache)
        folder = STORE.find(name)
        saved = STORE.read_settings(folder, Saved)
        model = load_model(str(folder / ADAPTER_FOLDER), device, BATCH_SIZE, cache)
        return cls(model, saved.style, frozenset(saved.trained_on))

    @classmethod
    def prompted(
        cls, name: str, style: Style, device: str = "auto", cache: bool = False
    ) -> "Rewriter":
        """An untrained model, which is given the instruction and four examples."""
        return cls(load_model(name, device, cache=cache), style.prompted())

    def rewrite(self, query: str, history: Sequence[str] = ()) -> str:
        """`history` alternates between the user and the assistant, who spoke last."""
        return self.rewrite_turns([Turn("", "", tuple(history), query)])[0]

    def rewrite_turns(self, turns: Sequence[Turn], sampling: Sampling | None = None) -> list[str]:
        """Responses are not read. Where the model writes nothing, the query stands."""
        written = self._write([(turn.history, turn.query) for turn in turns], sampling)
        return [text or turn.query for text, turn in zip(written, turns, strict=True)]

    def refine(self, turns: Sequence[Turn]) -> list[str]:
        """ã = rewrite(history + query, a question that wraps the response a)."""
        return self._write(
            [((*t.history, t.query, ""), refinement_question(t.response)) for t in turns]
        )

    def _write(
        self, cases: Sequence[tuple[Sequence[str], str]], sampling: Sampling | None = None
    ) -> list[str]:
        prompts = [rewriting_prompt(*case, self.style.context) for case in cases]
        replies = self.model.generate(prompts, sampling or Sampling(self.style.max_tokens))
        # A prompted model may go on to invent further examples.
        return [tidy(reply.answer.partition("\n")[0]) for reply in replies]
