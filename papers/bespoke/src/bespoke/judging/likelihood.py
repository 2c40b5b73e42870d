"""A judge for models too small to write a verdict: a short question for each criterion.

The score is 1 + 4·P(yes), and the feedback only says what was asked.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bespoke.benchmark import CRITERIA, Query, Rating
from bespoke.judging.asking import Failure
from bespoke.judging.parsing import POSING
from bespoke.judging.written import MOST_SHOTS
from icml26.llm import LanguageModel, Sampling

RUBRIC_TOKENS = 40
RUBRIC = "Feedback: {}\n\nAccording to the feedback, what does the writer want? Quote the feedback."
_HAS = ("Response: {}", "Does the response have {}?")
FORMS = {
    "need_alignment": ("Response: {}", 'The user says: "{}" Does the response meet that need?'),
    "content_depth": _HAS,
    "tone": _HAS,
    "explanation_style": ('Look only at the format of this text.\n\n"{}"', "Is its format {}?"),
}
"""For each criterion, how the response is shown and what is asked of it."""


class LikelihoodJudge:
    def __init__(self, model: LanguageModel, criteria: Collection[str] = CRITERIA) -> None:
        self._model, self._criteria = model, criteria

    def rubrics(self, queries: Sequence[Query]) -> list[str | Failure]:
        """A line for each criterion, from the user's feedback on it."""
        prompts = [RUBRIC.format(_feedback(query, key)) for query in queries for key in CRITERIA]
        replies = iter(self._model.generate(prompts, Sampling(RUBRIC_TOKENS, stop=["\n"])))
        return [
            "\n".join(f"{name}: {next(replies).answer}" for name in CRITERIA.values())
            for _ in queries
        ]

    def rate(self, cases: Sequence[tuple[Query, str]]) -> list[dict[str, Rating] | Failure]:
        asked = [
            (_question(query, key), FORMS[key][0].format(text))
            for query, text in cases
            for key in self._criteria
        ]
        chances = self._yes([_about(shown, question) for question, shown in asked])
        ratings = (
            Rating(1 + 4 * chance, f"{chance:.0%} yes to: {question}")
            for (question, _), chance in zip(asked, chances, strict=True)
        )
        return [{key: next(ratings) for key in self._criteria} for _ in cases]

    def finds(self, pairs: Sequence[tuple[str, str]]) -> list[bool | Failure]:
        prompts = [
            _about(f"Response: {text}", f'Does the response say that "{claim}"?')
            for text, claim in pairs
        ]
        return [chance > 0.5 for chance in self._yes(prompts)]

    def _yes(self, prompts: Sequence[str]) -> list[float]:
        return np.exp(self._model.score_options(prompts, ["yes", "no"])[:, 0]).tolist()


def _feedback(query: Query, key: str) -> str:
    return " ".join(shot.ratings[key].feedback for shot in query.shots[:MOST_SHOTS])


def _about(shown: str, question: str) -> str:
    return f"{POSING.sub('', shown)}\n\n{question} Answer yes or no."


def _question(query: Query, key: str) -> str:
    if key == "need_alignment":
        return FORMS[key][1].format(query.need or query.text)
    own = re.search(rf"(?im)^{CRITERIA[key]}: *(\S.*)", query.rubric)
    wanted = own[1] if own else query.rubric or f"a good {CRITERIA[key].lower()}"
    return FORMS[key][1].format(wanted.rstrip("."))
