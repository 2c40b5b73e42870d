"""A conversation with a real person. Nothing of it is learnt or stored."""

from pathlib import Path

from icml26.errors import UserError
from icml26.llm import load_model
from icml26.records import tidy
from uka.agent import Agent, Turn
from uka.belief import Belief
from uka.defaults import BATCH
from uka.knowledge import KnowledgeBase
from uka.safety import Guard, referral, says_all_clear, way_back
from uka.wording import Line

MAX_CHARACTERS = 4000


class Chat:
    def __init__(self, agent: Agent, guard: Guard | None = None, seed: int = 0) -> None:
        self._agent, self._guard, self._seed = agent, guard or Guard.load(), seed
        self._lines: list[Line] = []
        self._belief, self._referred = Belief(), False

    @classmethod
    def load(cls, knowledge: str | Path, model: str, device: str = "auto") -> "Chat":
        base = KnowledgeBase.open(knowledge, device=device)
        return cls(Agent(load_model(model, device, BATCH, cache=False), base), Guard.load(device))

    def say(self, message: str) -> Turn:
        """A message that signals danger gets the fixed reply, and never reaches the model.

        So do later ones, until the person says that they are safe: the model has not seen the
        first, and would answer "yes, tonight" blindly.
        """
        text = tidy(message)
        held = self._referred and not says_all_clear(text)
        self._referred = held or self._guard.signals_danger(text)
        if self._referred:
            return Turn(f"{referral(text)} {way_back(text)}", self._belief, referred=True)
        if not 0 < len(text) <= MAX_CHARACTERS:
            raise UserError(f"a message has from 1 to {MAX_CHARACTERS:,} characters")
        lines = [*self._lines, Line(True, text)]
        (turn,) = self._agent.turns([lines], [self._belief], seed=1000 * self._seed + len(lines))
        self._lines, self._belief = [*lines, Line(False, turn.reply)], turn.belief
        return turn
