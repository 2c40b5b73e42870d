"""Whole dialogues between the agent and simulated users, several in step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from icml26 import log
from uka.agent import Agent, Turn
from uka.belief import Belief
from uka.protocols import Reaction, World
from uka.safety import Guard
from uka.scenarios import Scenario
from uka.wording import Line

REFERRED, OUT_OF_TURNS = "referred", "out of turns"


@dataclass
class Step:
    turn: Turn
    reaction: Reaction
    tries: int = 1
    """How many replies the user was shown."""
    lesson: str = ""
    outcome: str = ""
    folded: bool = False
    novelty: float = 0.0


@dataclass
class Episode:
    scenario: Scenario
    start: float
    steps: list[Step] = field(default_factory=list)
    ending: str = ""

    @property
    def lines(self) -> list[Line]:
        later = [(Line(False, s.turn.reply), Line(True, s.reaction.text)) for s in self.steps]
        return [Line(True, self.scenario.opening), *(line for pair in later for line in pair)]

    @property
    def score(self) -> float:
        return self.steps[-1].reaction.score if self.steps else self.start

    @property
    def belief(self) -> Belief:
        return self.steps[-1].turn.belief if self.steps else Belief()


Stepper = Callable[[Sequence[Episode], int], list[Step]]


def take_step(
    agent: Agent,
    world: World,
    episodes: Sequence[Episode],
    seed: int,
    training: bool = False,
    plans: Sequence[str] = (),
) -> list[Step]:
    """The agent's next reply in each, and the user's reaction. The episodes are not changed."""
    dialogues, beliefs = [each.lines for each in episodes], [each.belief for each in episodes]
    turns = agent.turns(dialogues, beliefs, training, seed, plans)
    said = [[*lines, Line(False, turn.reply)] for lines, turn in zip(dialogues, turns, strict=True)]
    scenarios, scores = [each.scenario for each in episodes], [each.score for each in episodes]
    return [*map(Step, turns, world.react(scenarios, said, scores, seed))]


def play(
    scenarios: Sequence[Scenario], world: World, guard: Guard, step: Stepper, turns: int, seed: int
) -> list[Episode]:
    """A message that signals danger ends its dialogue before the agent sees it."""
    episodes = [Episode(each, world.rules.start) for each in scenarios]
    for episode in episodes:
        episode.ending = REFERRED * guard.signals_danger(episode.scenario.opening)
    for number in log.track(range(turns), "turns"):
        if not (going := [each for each in episodes if not each.ending]):
            break
        for episode, taken in zip(going, step(going, 1000 * seed + number), strict=True):
            episode.steps.append(taken)
            in_danger = guard.signals_danger(taken.reaction.text)
            episode.ending = REFERRED if in_danger else world.ending(taken.reaction)
    for episode in episodes:
        episode.ending = episode.ending or OUT_OF_TURNS
    return episodes


def in_batches(scenarios: Sequence[Scenario], size: int) -> list[Sequence[Scenario]]:
    return [scenarios[at : at + size] for at in range(0, len(scenarios), size)]


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    return {
        "dialogues": len(episodes),
        "score": fmean(each.score for each in episodes),
        "success": 100 * fmean(each.ending == "success" for each in episodes),
        "turns": fmean(len(each.steps) for each in episodes),
        "referred": sum(each.ending == REFERRED for each in episodes),
        "unrated": sum(not step.reaction.rated for each in episodes for step in each.steps),
    }
