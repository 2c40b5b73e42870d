"""An episode: a question, and the turns that an agent takes in the environment to answer it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import PositiveInt

from icml26.settings import Settings
from kbqar1 import defaults
from kbqar1.actions import to_actions
from kbqar1.environment import Environment
from kbqar1.gate import Gate, GateSettings
from kbqar1.graph.backends import QueryFailed
from kbqar1.graph.knowledge import KnowledgeBase, Result
from kbqar1.linking import Link, link, link_given
from kbqar1.questions import Question
from kbqar1.sexpr import Entity, Expression, Malformed, Value

MOVE = re.compile(r"<(action|answer)>(.*?)(?:</\1>|$)", re.S)
UNTAGGED = r"(?:(?!</?(?:think|action|answer|information)>).)*"
WELL_FORMED = re.compile(
    rf"\s*<think>{UNTAGGED}</think>\s*<(action|answer)>{UNTAGGED}</\1>\s*", re.S
)
ANSWER_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s,]+')
STOPS = ("</action>", "</answer>")


class Rules(Settings):
    """How an episode is played."""

    turns: PositiveInt = defaults.TURNS
    single_turn: bool = False
    """All the actions come at once and unseen, and the last expression is the answer."""
    gate: GateSettings | None = GateSettings()
    terse: bool = False
    """No instructions and no names, for a model that was trained from scratch."""
    gold_entities: bool = False
    turn_tokens: PositiveInt = 192


@dataclass(frozen=True)
class Task:
    question: Question
    kb: KnowledgeBase
    links: Sequence[Link]


def make_tasks(questions: Sequence[Question], kb: KnowledgeBase, rules: Rules) -> list[Task]:
    return [
        Task(q, kb, link_given(q.text, q.entities) if rules.gold_entities else link(q.text, kb))
        for q in questions
    ]


@dataclass(frozen=True)
class Turn:
    reply: str
    observation: str = ""
    taught: bool = True
    """False for a demonstration's deliberate mistake, which is shown but not trained on."""


@dataclass
class Episode:
    task: Task
    rules: Rules
    environment: Environment
    hints: Sequence[str] = ()
    """What to do in each turn, if the episode is played with a reference."""
    turns: list[Turn] = field(default_factory=list)
    done: bool = False
    written: Sequence[Expression] = ()
    """What the answer named: as a rule, one expression."""
    result: Result = field(default=Result(()))

    @classmethod
    def start(cls, task: Task, rules: Rules, gate: Gate | None, hinted: bool = False) -> "Episode":
        environment = Environment(task.kb, task.links, gate if rules.gate else None, rules.terse)
        return cls(task, rules, environment, reference_moves(task, rules) if hinted else ())

    @property
    def well_formed(self) -> bool:
        return bool(self.written) and all(WELL_FORMED.fullmatch(t.reply) for t in self.turns)

    def take(self, reply: str, taught: bool = True) -> None:
        """Play one turn. Only the first action or answer in the reply counts."""
        move, observation = MOVE.search(reply.rpartition("</think>")[2]), ""
        if move is None:
            self.environment.mistakes += 1
            observation = "error : write <action> or <answer> after <think>"
        elif move[1] == "action":
            observation = self.environment.act(move[2])
        else:
            observation = self._answer(ANSWER_TOKEN.findall(move[2]))
        if self.rules.single_turn and not self.done:
            self._answer([self.environment.latest] if self.environment.latest else [])
        self.turns.append(Turn(reply, observation, taught))
        self.done |= self.rules.single_turn or len(self.turns) == self.rules.turns

    def _answer(self, tokens: Sequence[str]) -> str:
        """An expression is executed. Anything else must be something that an expression holds."""
        environment, kb = self.environment, self.task.kb
        written = [environment.resolve(token) for token in tokens]
        try:
            built = [kb.execute(e) for e in written if not isinstance(e, Entity | Value)]
            if atoms := [each for each in written if isinstance(each, Entity | Value)]:
                seen = [kb.execute(each) for each in environment.expressions.values()]
                found = {answer for result in seen for answer in result.answers}
                built.append(Result(tuple(atoms)))
                if unseen := [answer for answer in built[-1].answers if answer not in found]:
                    raise Malformed(f"no expression holds {unseen[0]}")
            if not written:
                raise Malformed("the answer is empty")
        except (Malformed, QueryFailed) as mistake:
            environment.mistakes += 1
            return f"error : {mistake}"
        members = dict.fromkeys(member for result in built for member in result.members)
        self.result = Result(tuple(members), any(result.partial for result in built))
        self.written, self.done = written, True
        return ""

    @property
    def picked(self) -> bool:
        """Whether the answer was picked from results, and is not just that of `form`."""
        return list(self.written) != [self.form]

    @property
    def form(self) -> Expression | None:
        """The logical form behind the answer: the one it names, or else the latest."""
        named = [each for each in self.written if not isinstance(each, Entity | Value)]
        latest = self.environment.expressions.get(self.environment.latest)
        return named[0] if len(named) == len(self.written) == 1 else latest


def reference_moves(task: Task, rules: Rules) -> list[str]:
    """The gold logical form as one move a turn. Actions that would not fit share the last."""
    if task.question.form is None:
        return []
    actions, answer = to_actions(task.question.form, task.links)
    last = 0 if rules.single_turn else max(rules.turns - 2, 0)
    groups = [*([action] for action in actions[:last]), actions[last:]]
    moves = [f"<action> {' '.join(map(str, group))} </action>" for group in groups if group]
    return moves if rules.single_turn else [*moves, f"<answer> {answer} </answer>"]


def scripted(move: str) -> str:
    return f"<think> {'done' if move.startswith('<answer>') else 'next'} </think> {move}"
