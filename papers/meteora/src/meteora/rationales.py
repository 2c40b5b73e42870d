"""Stage 1: a language model turns a question into rationales, each a way to find its evidence."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveInt

from icml26.errors import UserError
from icml26.llm import LanguageModel, Message, Sampling
from icml26.settings import Settings
from meteora import defaults
from meteora.chunks import one_spaced

ATTEMPTS = 3
OPENING = "1. ["  # written for the model, which holds a small one to the format
ITEM_START = re.compile(r"<rationale_?\d+>|^[ \t]*\d+[.)][ \t]+", re.M | re.I)
ITEM_END = re.compile(r"</rationale|\n\s*\n", re.I)
ITEM = re.compile(r"(?:\[+(?P<label>[^\]]*)\]+:?)?(?P<search>.*?)(?:\bFlag:(?P<flag>.*))?")


class RationaleSettings(Settings):
    count: PositiveInt = defaults.RATIONALES
    per_reply: PositiveInt = 1
    """The paper asks for all in one reply. Small models do better at one, and run as a batch."""
    max_tokens: PositiveInt = 48
    """For each rationale."""
    temperature: NonNegativeFloat = 0.7


@dataclass(frozen=True)
class Rationale:
    label: str
    search: str
    flag: str = ""
    """What the verifier should treat as suspect."""

    @property
    def text(self) -> str:
        """What is compared with the chunks."""
        return f"[{self.label}] {self.search}".strip() if self.label else self.search


EXAMPLES = {
    "Can the tenant keep a pet?": (
        Rationale("Pets", "The tenant shall not keep any animal on the premises.", "a hidden ban."),
        Rationale("Consent", "Exceptions need the landlord's written approval.", "oral consent."),
        Rationale("Deposit", "A further sum is held against damage by animals.", "two amounts."),
    ),
    "how long am i covered": (
        Rationale("Warranty period", "Defects are repaired for twelve months.", "two periods."),
        Rationale("Start", "Cover begins on the date of delivery.", "a start before the sale."),
        Rationale("Exclusions", "Misuse or alteration ends the cover early.", "unlimited cover."),
    ),
    "Which data did the authors train on?": (
        Rationale("Training data", "We train on a corpus of news articles.", "an unnamed source."),
        Rationale("Size", "The data set holds this many examples.", "counts that disagree."),
        Rationale("Splits", "We hold out a tenth for testing.", "test data used in training."),
    ),
}


def format_rationales(rationales: Iterable[Rationale]) -> str:
    return "\n".join(
        f"{number}. [{item.label}] {item.search}" + (f" Flag: {item.flag}" if item.flag else "")
        for number, item in enumerate(rationales, 1)
    )


def parse_rationales(reply: str) -> list[Rationale]:
    """Read a numbered list, or the paper's `<rationale_i>` tags."""
    found = []
    for item in ITEM_START.split(reply)[1:]:
        parts = ITEM.fullmatch(one_spaced(ITEM_END.split(item)[0].replace("**", "")))
        assert parts, "every part of the pattern is optional"
        rationale = Rationale(*((part or "").strip(" [") for part in parts.groups()))
        if re.search(r"\w", rationale.text):
            found.append(rationale)
    return found


def rationale_prompt(question: str, per_reply: int) -> list[Message]:
    wanted = "a search strategy" if per_reply == 1 else f"{per_reply} different search strategies"
    task = f"For a question about a document, write {wanted}: label, wording to find, what to flag."
    messages = [Message("system", task)]
    for example, rationales in EXAMPLES.items():
        answer = format_rationales(rationales[:per_reply])
        messages += [Message("user", example), Message("assistant", answer)]
    return [*messages, Message("user", one_spaced(question))]


@dataclass(frozen=True)
class RationaleGenerator:
    model: LanguageModel
    settings: RationaleSettings = RationaleSettings()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def generate(self, questions: Sequence[str]) -> list[list[Rationale]]:
        """Up to `count` distinct rationales for each question."""
        found: dict[str, list[Rationale]] = {question: [] for question in questions}
        for attempt in range(ATTEMPTS):
            if wanting := [question for question, rationales in found.items() if not rationales]:
                found.update(self._sample(wanting, self.seed + attempt))
        for question, rationales in found.items():
            if not rationales:
                raise UserError(f"the model gave no rationale for {question!r} in {ATTEMPTS} tries")
        return [found[question] for question in questions]

    def _sample(self, questions: Sequence[str], seed: int) -> dict[str, list[Rationale]]:
        count, per_reply = self.settings.count, self.settings.per_reply
        requests = [question for question in questions for _ in range(0, count, per_reply)]
        sampling = Sampling(
            max_tokens=self.settings.max_tokens * per_reply,
            temperature=self.settings.temperature,
            seed=seed,
            stop=("\n",) if per_reply == 1 else (),
        )
        replies = self.model.generate(
            [rationale_prompt(question, per_reply) for question in requests],
            sampling,
            prefill=OPENING,
        )
        distinct: dict[str, dict[str, Rationale]] = {question: {} for question in questions}
        for question, reply in zip(requests, replies, strict=True):
            # A server that ignores the opening numbers the reply itself.
            text = reply.text if ITEM_START.match(reply.text) else OPENING + reply.text
            for rationale in parse_rationales(text) if reply.finish != "refused" else ():
                distinct[question].setdefault(rationale.text.casefold(), rationale)
        return {question: list(items.values())[:count] for question, items in distinct.items()}
