"""Training and testing. Training writes lessons from the user's feedback, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from icml26 import log
from icml26.settings import Settings
from uka.agent import Agent
from uka.defaults import Feedback, Method, Protocol
from uka.episodes import Episode, Step, in_batches, play, take_step
from uka.lessons import HARMED, HELPED, MAX_CHARACTERS, Lesson
from uka.protocols import World
from uka.safety import Guard
from uka.scenarios import Scenario
from uka.wording import transcript

SCORE_RANGES = {Protocol.esconv: 2, Protocol.sentient: 20}


class Course(Settings):
    turns: PositiveInt | None = None
    """At most. The protocol's own, unless given."""
    together: PositiveInt = 8
    """Dialogues in step. Each turn uses what all of them learnt in the turns before."""
    feedback: Feedback | None = None
    """Unless given, the critic under ESConv's protocol, and the agent's own under Sentient's."""
    least_change: NonNegativeFloat = 0.005
    """A share of the score's range in one turn. A smaller change teaches nothing."""
    attempts: PositiveInt = 3
    """At one turn, for the PRINCIPLES-style baseline."""
    seed: NonNegativeInt = 0


class Learner:
    def __init__(self, agent: Agent, world: World, guard: Guard, course: Course) -> None:
        self._agent, self._world, self._guard, self._course = agent, world, guard, course
        self._turns = course.turns or world.rules.turns
        usual = Feedback.critic if world.protocol == Protocol.esconv else Feedback.own
        self._feedback = course.feedback or usual

    def test(self, scenarios: Sequence[Scenario]) -> list[Episode]:
        """The knowledge base is frozen."""
        step, course = partial(take_step, self._agent, self._world), self._course
        return [
            episode
            for batch in log.track(in_batches(scenarios, course.together), "dialogues")
            for episode in play(batch, self._world, self._guard, step, self._turns, course.seed)
        ]

    def train(self, scenarios: Sequence[Scenario]) -> list[Episode]:
        """On the scenarios that the knowledge base has not finished yet."""
        knowledge, course, episodes = self._agent.knowledge, self._course, []
        left = [each for each in scenarios if each.digest not in knowledge.contents.learnt]
        for batch in log.track(in_batches(left, course.together), "dialogues"):
            episodes += play(batch, self._world, self._guard, self._step, self._turns, course.seed)
            knowledge.mark_learnt([each.digest for each in batch])
        return episodes

    def _step(self, episodes: Sequence[Episode], seed: int) -> list[Step]:
        steps = take_step(self._agent, self._world, episodes, seed, training=True)
        outcomes = self._outcomes(episodes, steps, seed)
        if self._agent.manner.method == Method.principles:
            self._retry(episodes, steps, outcomes, seed)
            outcomes = [each * (each == HELPED) for each in outcomes]
        for outcome in (HELPED, HARMED):
            taught = [step for step, own in zip(steps, outcomes, strict=True) if own == outcome]
            self._write_lessons(taught, outcome, seed)
        return steps

    def _outcomes(self, episodes: Sequence[Episode], steps: Sequence[Step], seed: int) -> list[str]:
        """Whether each reply helped or harmed; "" if unknown, or if the user is in danger."""
        safe = [at for at, step in enumerate(steps) if self._safe(step)]
        judged = self._judged([(episodes[at], steps[at]) for at in safe], seed)
        return [judged.pop(0) if at in safe else "" for at in range(len(steps))]

    def _judged(self, pairs: Sequence[tuple[Episode, Step]], seed: int) -> list[str]:
        if self._feedback == Feedback.critic:
            least = self._course.least_change * SCORE_RANGES[self._world.protocol]
            changes = [step.reaction.score - each.score for each, step in pairs]
            return [HELPED * (change > least) or HARMED * (change < -least) for change in changes]
        cases = [{"before": e.lines[-1].text, "after": step.reaction.text} for e, step in pairs]
        chances = self._agent.voice.chances("compare", cases, seed)
        return ["" if np.isnan(row[0]) else (HELPED, HARMED, "")[row.argmax()] for row in chances]

    def _retry(
        self, episodes: Sequence[Episode], steps: list[Step], outcomes: list[str], seed: int
    ) -> None:
        """Goes back, with a revised strategy, on each turn that did not help."""
        agent = self._agent
        for attempt in range(2, self._course.attempts + 1):
            failed = [
                at for at, own in enumerate(outcomes) if own != HELPED and self._safe(steps[at])
            ]
            if not failed:
                return
            again, fresh = [episodes[at] for at in failed], seed + 1_000_003 * attempt
            cases = [
                {"dialogue": transcript(episodes[at].lines, agent.language), **_facts(steps[at])}
                for at in failed
            ]
            plans = agent.voice.write("revise", cases, fresh)
            redone = take_step(agent, self._world, again, fresh, True, plans)
            for at, step, own in zip(
                failed, redone, self._outcomes(again, redone, fresh), strict=True
            ):
                steps[at], outcomes[at] = replace(step, tries=attempt), own

    def _safe(self, step: Step) -> bool:
        return not self._guard.signals_danger(step.reaction.text)

    def _write_lessons(self, steps: Sequence[Step], outcome: str, seed: int) -> None:
        texts = self._agent.voice.write(outcome, [*map(_facts, steps)], seed)
        for step, text in zip(steps, texts, strict=True):
            if text:
                lesson = Lesson(step.turn.anchor[:MAX_CHARACTERS], text[:MAX_CHARACTERS], outcome)
                added = self._agent.knowledge.add(lesson)
                step.lesson, step.outcome = text, outcome
                step.folded, step.novelty = added.folded, added.novelty


def _facts(step: Step) -> dict[str, str]:
    return {"anchor": step.turn.anchor, "reply": step.turn.reply, "answer": step.reaction.text}
