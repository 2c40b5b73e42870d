"""Each turn's candidates: sampled rewrites, and rewrites with a guessed answer."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from dualreform.prompts import answering_prompt
from dualreform.rewriter import Rewriter
from dualreform.turns import Turn
from icml26.llm import LanguageModel, Sampling
from icml26.records import tidy
from icml26.settings import Settings


class CandidateSettings(Settings):
    rewrites: int = Field(default=12, ge=2)
    expansions: NonNegativeInt = 3
    temperature: PositiveFloat = 0.8
    top_p: float = Field(default=0.8, gt=0, le=1)
    fewest: NonNegativeInt = 4
    """A turn with fewer distinct rewrites is sampled again, with the next two settings."""
    retry_temperature: PositiveFloat = 1.3
    retry_top_p: float = Field(default=0.95, gt=0, le=1)
    answer_tokens: PositiveInt = 24


def expand(rewrites: Sequence[str], expander: LanguageModel, sampling: Sampling) -> list[str]:
    """Each rewrite, followed by a guess at its answer."""
    guesses = expander.generate([answering_prompt(text) for text in rewrites], sampling)
    return [tidy(f"{text} {guess.answer}") for text, guess in zip(rewrites, guesses, strict=True)]


def sample_rewrites(
    turns: Sequence[Turn], generator: Rewriter, settings: CandidateSettings, seed: int
) -> list[list[str]]:
    """Each turn's distinct rewrites, commonest first.

    A small tuned model often writes one rewrite twelve times, which leaves nothing to prefer.
    Sampling every turn hotter would spoil those where it is unsure.
    """
    count, tokens = settings.rewrites, generator.style.max_tokens

    def distinct(turns: Sequence[Turn], temperature: float, top_p: float) -> list[list[str]]:
        repeated = [turn for turn in turns for _ in range(count)]
        sampled = generator.rewrite_turns(repeated, Sampling(tokens, temperature, top_p, seed))
        return [
            [text for text, _ in Counter(sampled[first : first + count]).most_common()]
            for first in range(0, len(sampled), count)
        ]

    rewrites = distinct(turns, settings.temperature, settings.top_p)
    alike = [place for place, texts in enumerate(rewrites) if len(texts) < settings.fewest]
    again = distinct([turns[p] for p in alike], settings.retry_temperature, settings.retry_top_p)
    for place, more in zip(alike, again, strict=True):
        rewrites[place] = list(dict.fromkeys([*rewrites[place], *more]))[:count]
    return rewrites


def make_candidates(
    turns: Sequence[Turn],
    generator: Rewriter,
    expander: LanguageModel,
    settings: CandidateSettings,
    seed: int = 0,
) -> list[list[str]]:
    """Each turn's distinct candidates: rewrites, then expansions of the commonest."""
    rewrites, extra = sample_rewrites(turns, generator, settings, seed), settings.expansions
    stems = [texts[number % len(texts)] for texts in rewrites for number in range(extra)]
    sampling = Sampling(settings.answer_tokens, settings.temperature, settings.top_p, seed)
    expansions = expand(stems, expander, sampling)
    return [
        list(dict.fromkeys([*texts, *expansions[place * extra : (place + 1) * extra]]))
        for place, texts in enumerate(rewrites)
    ]
