"""Rules that pick an option. A rule is data that this module interprets, and never code."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator, model_validator

from icml26.settings import Settings
from robusttom.audit.surface import Surface, content_of, vocabulary_of, words_of

Text = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Words = Annotated[tuple[Text, ...], Field(max_length=50)]
Pick = Literal[
    "first-mentioned",
    "last-mentioned",
    "most-mentioned",
    "most-overlap",
    "least-overlap",
    "question-overlap",
    "longest",
    "shortest",
    "containing",
    "lacking",
    "position",
    "text",
]
PICKS: dict[Pick, str] = {
    "first-mentioned": "the option mentioned first",
    "last-mentioned": "the option mentioned last",
    "most-mentioned": "the option mentioned most often",
    "most-overlap": "the option with the largest share of its words in the story",
    "least-overlap": "the option with the smallest share of its words in the story",
    "question-overlap": "the option with the most words of the question",
    "longest": "the longest option",
    "shortest": "the shortest option",
    "containing": "an option with",
    "lacking": "an option without",
    "position": "always option",
    "text": "always the option",
}


def _quoted(words: Sequence[str]) -> str:
    return " or ".join(f"“{word}”" for word in words[:3]) + (" and the like" if words[3:] else "")


class _Worded(Settings):
    words: Words = ()

    @field_validator("words", "without", check_fields=False)
    @classmethod
    def _single_words(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        split = [words_of(each) for each in given]
        if any(len(each) != 1 for each in split):
            raise ValueError("each entry must be one word")
        return tuple(word for (word,) in split)


class Sentences(_Worded):
    """Those that hold one of `words`, none of `without`, and meet the other conditions."""

    without: Words = ()
    naming: Literal["outermost", "innermost", "any", "all"] | None = None
    """Which of the question's agents."""
    on_topic: bool = False
    """They share a word with the question, other than a name or a function word."""

    def find(self, surface: Surface) -> int:
        story = surface.story
        found = story.with_any(self.words) if self.words else story.every
        if self.naming:
            found &= surface.naming[self.naming]
        if found and self.without:
            found &= ~story.with_any(self.without)
        return found & surface.on_topic if self.on_topic else found

    def __str__(self) -> str:
        agents = f"the {self.naming} agent" if "most" in (self.naming or "") else None
        conditions = [
            self.words and f"with {_quoted(self.words)}",
            self.without and f"without {_quoted(self.without)}",
            self.naming and f"naming {agents or f'{self.naming} of the agents'}",
            self.on_topic and "on the question's topic",
        ]
        return ", ".join(each for each in conditions if each)


class Anchor(Sentences):
    which: Literal["first", "last"] = "last"

    def __str__(self) -> str:
        return f"the {self.which} sentence {super().__str__()}"


class Rule(_Worded):
    pick: Pick
    among: Sentences | None = None
    after: Anchor | None = None
    """Where nothing is mentioned after it, the next such sentence is tried."""
    before: Anchor | None = None
    """Where there is no such sentence, the story is read to its end."""
    position: int | None = Field(default=None, ge=1)
    text: Text | None = None
    name: Annotated[str, StringConstraints(max_length=80)] = ""

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> "Rule":
        needs = {"containing": "words", "lacking": "words", "position": "position", "text": "text"}
        if self.pick in needs and not getattr(self, needs[self.pick]):
            raise ValueError(f"the pick {self.pick} needs {needs[self.pick]}")
        allowed = ("among", "after", "before") if self._reads else (needs.get(self.pick),)
        for key in ("among", "after", "before", "words", "position", "text"):
            if getattr(self, key) and key not in allowed:
                raise ValueError(f"the pick {self.pick} takes no {key}")
        return self

    @cached_property
    def _reads(self) -> bool:
        return self.pick.endswith("mentioned")

    @property
    def is_constant(self) -> bool:
        return self.pick in ("position", "text")

    def __str__(self) -> str:
        parts = [
            PICKS[self.pick],
            self.words and _quoted(self.words),
            self.position and str(self.position),
            self.text and f"“{self.text}”",
            self.among and str(self.among) and f"in sentences {self.among}",
            self.after and f"after {self.after}",
            self.before and f"before {self.before}",
        ]
        return " ".join(part for part in parts if part)

    def apply(self, surface: Surface) -> list[int]:
        """The options that it favours equally. None of them, if it does not apply."""
        if self._reads:
            return self._mentioned(surface, self._window(surface))
        choices, options = surface.item.choices, surface.options
        scores: Sequence[float]
        match self.pick:
            case "position":
                scores = [at == self.position for at in range(1, len(choices) + 1)]
            case "text":
                scores = [choice == self.text for choice in choices]
            case "longest" | "shortest":
                scores = [len(choice) for choice in choices]
            case "question-overlap":
                asked = content_of(surface.item.question)
                scores = [len(words & asked) for words in options]
            case "containing" | "lacking":
                scores = [not vocabulary_of(each).isdisjoint(self.words) for each in choices]
            case _:
                known = surface.story.places.keys()
                scores = [len(known & words) / max(1, len(words)) for words in options]
        best = (min if self.pick in ("shortest", "least-overlap", "lacking") else max)(scores)
        favoured = [at for at, score in enumerate(scores) if score == best]
        return favoured if len(favoured) < len(choices) else []

    def _window(self, surface: Surface) -> int:
        among = surface.mentioning & (self.among.find(surface) if self.among else -1)
        ends = self.before.find(surface) if among and self.before else 0

        def up_to_the_end(following: int) -> int:
            if self.before and (stops := ends & following):
                return among & following & (_one_of(stops, self.before.which) - 1)
            return among & following

        starts = self.after.find(surface) if among and self.after else 0
        while self.after and starts:
            starts ^= (start := _one_of(starts, self.after.which))
            if window := up_to_the_end(-(start << 1)):
                return window
        return 0 if self.after else up_to_the_end(-1)

    def _mentioned(self, surface: Surface, window: int) -> list[int]:
        if not window:
            return []
        if self.pick == "most-mentioned":
            ranks = {at: (each & window).bit_count() for at, each in surface.mentions}
        else:
            last = self.pick == "last-mentioned"
            sentence = _one_of(window, "last" if last else "first")
            named = [at for at, each in surface.mentions if each & sentence]
            if len(named) == 1:
                return named
            words = surface.story.sentences[sentence.bit_length() - 1][:: -1 if last else 1]
            ranks = {at: -min(map(words.index, surface.marks[at])) for at in named}
        best = max(ranks.values())
        return [at for at, rank in ranks.items() if rank == best]


def _one_of(sentences: int, which: str) -> int:
    return sentences & -sentences if which == "first" else 1 << (sentences.bit_length() - 1)
