"""Asks a frozen model for a sentence, or for a choice."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt

from icml26.llm import SERVER_PREFIX, LanguageModel, NoLogProbabilities, Prompt, Reply, Sampling
from icml26.records import tidy
from icml26.settings import Settings
from uka.defaults import Language
from uka.wording import prompts

QUOTES = '"“”'
SERVED_TOKENS, VOTES = 2000, 10  # a served model may think before it answers
WHOLE_SENTENCES = re.compile(r".*[.!?。！？](?!\d)")
DENIAL = re.compile(r"\b(?:not|no|never|neither|hardly)\b|n['’]t\b|未|没(?!变)|不(?!错)")

Fields = Mapping[str, str]


class Speech(Settings):
    temperature: NonNegativeFloat = 0.8
    top_p: float = Field(default=0.9, gt=0, le=1)
    tokens: PositiveInt = 80
    """Of a local model's reply."""


class Voice:
    """A local model is given its reply's first words, as small ones follow formats badly."""

    def __init__(self, model: LanguageModel, language: Language, speech: Speech | None = None):
        self.model, self.language, self.speech = model, language, speech or Speech()
        self.words, self.served = prompts(language), model.name.startswith(SERVER_PREFIX)
        self._gives_chances = True

    def prompt(self, task: str, fields: Fields) -> str:
        words = self.words[task]
        return words["prompt"].format_map(fields) + words.get("served", "") * self.served

    def opening(self, task: str) -> str:
        return "" if self.served else self.words[task]["opening"]

    def write(self, task: str, cases: Sequence[Fields], seed: int) -> list[str]:
        return self.reply([self.prompt(task, each) for each in cases], seed, self.opening(task))

    def write_groups(
        self, task: str, groups: Sequence[Sequence[Fields]], seed: int
    ) -> list[list[str]]:
        """A local model takes a group at a time, and reads what its prompts share only once."""
        if not self.served:
            return [self.write(task, group, seed) for group in groups]
        texts = iter(self.write(task, [each for group in groups for each in group], seed))
        return [[next(texts) for _ in group] for group in groups]

    def reply(self, asked: Sequence[Prompt], seed: int, opening: str = "") -> list[str]:
        """Each on one line. A refusal is empty."""
        quoted, speech = opening.endswith(tuple(QUOTES)), self.speech
        stop = () if self.served else ("\n", *(QUOTES if quoted else ()))
        tokens = SERVED_TOKENS if self.served else speech.tokens
        sampling = Sampling(tokens, speech.temperature, speech.top_p, seed, stop)
        replies = self.model.generate(asked, sampling, opening)
        return [self._cleaned(each, "" if quoted else opening) for each in replies]

    def _cleaned(self, reply: Reply, opening: str) -> str:
        if reply.finish == "refused" or not reply.answer:
            return ""
        text = tidy(opening + reply.text if opening else reply.answer)
        if reply.finish == "length" and (whole := WHOLE_SENTENCES.match(text)):
            text = whole[0]
        names = f"^({self.words['seeker']}|{self.words['supporter']})[:：] ?"
        text = re.sub(names, "", text)
        return text[1:-1] if re.fullmatch(f"[{QUOTES}][^{QUOTES}]*[{QUOTES}]", text) else text

    def chances(self, task: str, cases: Sequence[Fields], seed: int) -> NDArray[np.float64]:
        """Of each of the task's options, (cases, options). A row is NaN if none was named.

        They are the shares that endless samples would have. A server that gives no
        log-probabilities is sampled ten times.
        """
        asked, options = [self.prompt(task, each) for each in cases], self.words[task]["options"]
        if self._gives_chances:
            try:
                found = np.exp(self.model.score_options(asked, options))
            except NoLogProbabilities:
                self._gives_chances = False
            else:
                # All alike: the server's first word was no option, as when a model thinks first.
                if unnamed := [at for at, row in enumerate(found) if not np.ptp(row)]:
                    found[unnamed] = self._votes([asked[at] for at in unnamed], options, seed)
                return found
        return self._votes(asked, options, seed)

    def _votes(
        self, asked: Sequence[str], options: Sequence[str], seed: int
    ) -> NDArray[np.float64]:
        repeated = [prompt for prompt in asked for _ in range(VOTES)]
        replies = self.model.generate(repeated, Sampling(SERVED_TOKENS, 1.0, seed=seed))
        votes = np.array([vote(each.answer, options) for each in replies], np.float64)
        counts = votes.reshape(len(asked), VOTES, len(options)).sum(axis=1)
        total = counts.sum(axis=1, keepdims=True)
        return counts / np.where(total > 0, total, np.nan)


def vote(reply: str, options: Sequence[str]) -> list[bool]:
    """The one option that a reply names, in a word of its own and not denied; or none."""
    clauses = re.split(r"[.,;:!?，。；：！？\n]|\bbut\b", reply.lower())
    text = " ".join(DENIAL.split(clause)[0] for clause in clauses)
    named = [bool(re.search(rf"(?<![a-z]){each}(?![a-z])", text)) for each in options]
    return named if sum(named) == 1 else [False] * len(options)
