"""The simulated user, who alone knows the need, and the scores of ESConv and Sentient Eval."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uka.defaults import Protocol
from uka.scenarios import Scenario
from uka.voice import Fields, Voice
from uka.wording import Dialogue, Line, transcript

REWARDS = (-1.0, -0.5, 0.5, 1.0)
"""Of worse, the same, better and solved."""
CHANGES = (-10.0, -5.0, 0.0, 5.0, 10.0)
BANDS = (10, 40, 70, 100)
GOODBYE = re.compile(
    r"(^|[.,;!?，。！？]|\b(ok|okay|so|and|well|thanks))\W*((good-? ?)?bye\b|(再见|拜拜)(?!面|到))",
    re.IGNORECASE,
)
"""A farewell that begins a clause, unlike "he never said goodbye"."""


@dataclass(frozen=True)
class Rules:
    start: float
    turns: int
    score: str


RULES = {Protocol.esconv: Rules(0, 8, "reward"), Protocol.sentient: Rules(40, 9, "emotion")}


@dataclass(frozen=True)
class Reaction:
    text: str
    score: float
    rated: bool = True
    """If the critic named no option, the score stays as it was."""


def rewards(critic: Voice, dialogues: Sequence[Dialogue], seed: int) -> NDArray[np.float64]:
    """ESConv's critic: the expected reward of each dialogue as it stands."""
    cases = [{"dialogue": transcript(each, critic.language)} for each in dialogues]
    return critic.chances("critic", cases, seed) @ REWARDS


class World:
    def __init__(self, protocol: Protocol, user: Voice, critic: Voice) -> None:
        self.protocol, self.rules = protocol, RULES[protocol]
        self._user, self._critic = user, critic

    def react(
        self,
        scenarios: Sequence[Scenario],
        dialogues: Sequence[Dialogue],
        scores: Sequence[float],
        seed: int,
    ) -> list[Reaction]:
        """To dialogues that end with the agent's reply. It keeps no state, so a turn can be redone.

        In Sentient Eval the emotion moves first, and colours the answer. ESConv's critic reads it.
        """
        if self.protocol == Protocol.sentient:
            cases = [*map(self._facts, scenarios, dialogues)]
            moved = scores + self._critic.chances("emotion", cases, seed) @ CHANGES
            new = np.clip(moved, 0, 100)
            answers = self._answers(
                scenarios, dialogues, np.where(np.isnan(new), scores, new), seed
            )
        else:
            answers = self._answers(scenarios, dialogues, np.array(scores), seed)
            whole = [
                (*each, Line(True, text)) for each, text in zip(dialogues, answers, strict=True)
            ]
            new = rewards(self._critic, whole, seed)
        kept = np.where(rated := ~np.isnan(new), new, scores)
        return [*map(Reaction, answers, kept.tolist(), rated.tolist())]

    def ending(self, reaction: Reaction) -> str:
        """Why the dialogue is over, or "" if it goes on."""
        # An expected reward is a little over 0.5 whenever the critic is sure of "better".
        if self.protocol == Protocol.esconv and round(reaction.score, 1) > 0.5:
            return "success"
        if self.protocol == Protocol.sentient and not BANDS[0] <= reaction.score < BANDS[-1]:
            return "success" if reaction.score >= BANDS[-1] else "failure"
        return "goodbye" if GOODBYE.search(reaction.text) else ""

    def _facts(self, scenario: Scenario, dialogue: Dialogue) -> Fields:
        said = transcript(dialogue, self._user.language)
        return {"situation": scenario.situation, "need": scenario.need, "dialogue": said}

    def _answers(
        self,
        scenarios: Sequence[Scenario],
        dialogues: Sequence[Dialogue],
        scores: NDArray[np.float64],
        seed: int,
    ) -> list[str]:
        words, cases = self._user.words["user"], []
        for scenario, dialogue, score in zip(scenarios, dialogues, scores, strict=True):
            mood = words["mood"].format(band=words["bands"][bisect.bisect(BANDS, score)])
            hidden = {
                "persona": scenario.persona,
                "need": words["need"].format(need=scenario.need) * bool(scenario.need),
                "mood": mood * (self.protocol == Protocol.sentient),
            }
            cases.append({**self._facts(scenario, dialogue), **hidden})
        return [text or "…" for text in self._user.write("user", cases, seed)]
