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
    answer_tokens: PositiveInt = 24


def expand(rewrites: Sequence[str], expander: LanguageModel, sampling: Sampling) -> list[str]:
    """Each rewrite, followed by a guess at its answer."""
    guesses = expander.generate([answering_prompt(text) for text in rewrites], sampling)
    return [tidy(f"{text} {guess.answer}") for text, guess in zip(rewrites, guesses, strict=True)]


def make_candidates(
    turns: Sequence[Turn],
    generator: Rewriter,
    expander: LanguageModel,
    settings: CandidateSettings,
    seed: int = 0,
) -> list[list[str]]:
    """Each turn's distinct candidates: rewrites, commonest first; then expansions."""
    count, extra = settings.rewrites, settings.expansions

    def sampling(tokens: int) -> Sampling:
        return Sampling(tokens, settings.temperature, settings.top_p, seed)

    repeated = [turn for turn in turns for _ in range(count)]
    sampled = generator.rewrite_turns(repeated, sampling(generator.style.max_tokens))
    rewrites = [
        [text for text, _ in Counter(sampled[first : first + count]).most_common()]
        for first in range(0, len(sampled), count)
    ]
    stems = [texts[number % len(texts)] for texts in rewrites for number in range(extra)]
    expansions = expand(stems, expander, sampling(settings.answer_tokens))
    return [
        list(dict.fromkeys([*texts, *expansions[place * extra : (place + 1) * extra]]))
        for place, texts in enumerate(rewrites)
    ]
