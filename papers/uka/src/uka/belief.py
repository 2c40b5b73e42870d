"""Hypotheses about what the user needs, and how well each explains their latest message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26 import log
from icml26.llm import NoLogProbabilities
from uka.voice import Fields, Voice
from uka.wording import Dialogue, transcript

Embed = Callable[[Sequence[str]], NDArray[Any]]
RECENT_LINES = 3
FALLBACK_SAMPLES, FALLBACK_SCALE = 3, 10.0


@dataclass(frozen=True)
class Belief:
    hypotheses: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()
    """The mean log-probability of the tokens of the user's latest message, under each."""

    @property
    def chances(self) -> list[float]:
        """p = softmax(scores). No prior carries over from earlier turns."""
        return np.exp(np.subtract(self.scores, np.logaddexp.reduce(self.scores))).tolist()

    @property
    def entropy(self) -> float:
        return float(-sum(p * np.log(p) for p in self.chances if p > 0))

    def outgrows(self, earlier: "Belief") -> bool:
        """A hypothesis is added at first, and whenever the best score or the entropy has risen."""
        if not earlier.hypotheses:
            return True
        return max(self.scores) > max(earlier.scores) or self.entropy > earlier.entropy

    def best(self, count: int) -> "Belief":
        kept = sorted(np.argsort(np.negative(self.scores), kind="stable")[:count])
        return Belief(*(tuple(part[at] for at in kept) for part in (self.hypotheses, self.scores)))


class Mind:
    """The agent's model in the user's place."""

    def __init__(self, voice: Voice, embed: Embed, most: int = 2, contrast: bool = True) -> None:
        self._voice, self._embed, self._most, self._contrast = voice, embed, most, contrast
        self._gives_likelihood = True

    def role(self, earlier: Dialogue, hypothesis: str, last: str) -> Fields:
        """The dialogue leads the prompt, so that its reading is shared by every hypothesis."""
        dialogue = transcript(earlier, self._voice.language)
        return {"dialogue": dialogue, "hypothesis": hypothesis, "last": last}

    def weigh(
        self, dialogues: Sequence[Dialogue], hypotheses: Sequence[Sequence[str]], seed: int
    ) -> list[Belief]:
        """Each dialogue ends with the user's message.

        Only the last exchange is read: shown more, the model no longer needs the hypothesis.
        """
        groups = []
        for (*earlier, _), own in zip(dialogues, hypotheses, strict=True):
            answered = bool(earlier) and not earlier[-1].by_user
            last = earlier[-1].text if answered else self._voice.words["nothing"]
            groups.append([self.role((), each, last) for each in own])
        scores = self._scores(groups, [each[-1].text for each in dialogues], seed)
        return [Belief(tuple(own), tuple(row)) for own, row in zip(hypotheses, scores, strict=True)]

    def _scores(
        self, groups: Sequence[Sequence[Fields]], said: Sequence[str], seed: int
    ) -> list[list[float]]:
        if self._gives_likelihood:
            try:
                return [*map(self._likelihoods, groups, said)]
            except NoLogProbabilities as error:
                self._gives_likelihood = False
                log.info(f"{error}, so hypotheses are scored by imagined messages")
        repeated = [[each for each in group for _ in range(FALLBACK_SAMPLES)] for group in groups]
        imagined = self._voice.write_groups("imagine", repeated, seed)
        return [*map(self._resemblances, imagined, said)]

    def _likelihoods(self, group: Sequence[Fields], said: str) -> list[float]:
        voice, asked = self._voice, [self._voice.prompt("imagine", each) for each in group]
        rows = voice.model.likelihood(asked, [[said]] * len(asked), voice.opening("imagine"))
        return [float(row[0]) for row in rows]

    def _resemblances(self, imagined: Sequence[str], said: str) -> list[float]:
        """10 · (the mean cosine of a hypothesis's imagined messages with the real one − 1)."""
        real, *others = self._embed([said, *imagined])
        cosines = np.reshape([each @ real for each in others], (-1, FALLBACK_SAMPLES))
        return (FALLBACK_SCALE * (cosines.mean(axis=1) - 1)).tolist()

    def update(
        self, dialogues: Sequence[Dialogue], earlier: Sequence[Belief], seed: int
    ) -> list[Belief]:
        beliefs = self.weigh(dialogues, [each.hypotheses for each in earlier], seed)
        growing = [at for at, each in enumerate(beliefs) if each.outgrows(earlier[at])]
        kept = [beliefs[at].best(self._most - 1) for at in growing]
        cases = [self._guessing(dialogues[at], own) for at, own in zip(growing, kept, strict=True)]
        guesses = self._voice.write("hypothesis", cases, seed)
        new = [
            [guess] if guess and guess not in own.hypotheses else []
            for guess, own in zip(guesses, kept, strict=True)
        ]
        weighed = self.weigh([dialogues[at] for at in growing], new, seed)
        for at, old, added in zip(growing, kept, weighed, strict=True):
            if added.hypotheses:
                beliefs[at] = Belief(old.hypotheses + added.hypotheses, old.scores + added.scores)
        return beliefs

    def _guessing(self, dialogue: Dialogue, kept: Belief) -> Fields:
        survivor = self._voice.words["hypothesis"]["survivor"] * self._contrast
        return {
            "dialogue": transcript(dialogue[-RECENT_LINES:], self._voice.language),
            "survivor": survivor.format(guess=" ".join(kept.hypotheses)) * bool(kept.hypotheses),
        }
