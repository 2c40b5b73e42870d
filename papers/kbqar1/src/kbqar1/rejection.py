"""Referenced Rejection Sampling: a teacher plays with the gold actions as hints, and only the
episodes that really reach the answer are kept."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from icml26.errors import UserError
from icml26.records import Record, read_records, write_records
from kbqar1.actions import read_actions
from kbqar1.agents import Agent
from kbqar1.episodes import MOVE, Episode, Rules, Task, scripted
from kbqar1.gate import Gate
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.linking import Link
from kbqar1.questions import Question
from kbqar1.rewards import answer_f1
from kbqar1.sexpr import Entity, Malformed, read_value, show

FORMAT = 1
LEAST_F1 = 0.9
TELLING = re.compile(r"\bhint", re.I)


def is_accepted(episode: Episode) -> bool:
    """A thought that speaks of the hint would make no sense once the hint is gone."""
    tells = any(TELLING.search(turn.reply) for turn in episode.turns)
    return episode.well_formed and not tells and answer_f1(episode) > LEAST_F1


def sample_episodes(
    teacher: Agent, tasks: Sequence[Task], referenced: bool = True, samples: int = 1, seed: int = 0
) -> list[Episode]:
    """`samples` episodes of each task, accepted or not. Without a logical form there is no hint."""
    repeated = [task for task in tasks for _ in range(samples)]
    return teacher.run(repeated, temperature=1.0, seed=seed, hinted=referenced)


def write_episodes(path: Path, episodes: Sequence[Episode]) -> None:
    """The hints are left out."""
    records = (
        {
            "format": FORMAT,
            "question": episode.task.question.text,
            "answers": sorted(episode.result.answers),
            "links": [
                {"handle": k.handle, "target": show(k.target), "span": k.span}
                for k in episode.task.links
            ],
            "turns": [{"reply": t.reply, "observation": t.observation} for t in episode.turns],
        }
        for episode in episodes
    )
    write_records(path, records)


def read_episodes(path: Path, kb: KnowledgeBase, rules: Rules, gate: Gate) -> list[Episode]:
    """Each is played again, so that a student sees the observations as it will meet them."""
    episodes = []
    for record in read_records(path):
        if record.get("format") != FORMAT:
            raise record.error("not an episode from `kbqar1 synthesize`, or one of a newer release")
        question = Question(
            str(record.get("question")), (frozenset(map(str, record.items("answers"))),)
        )
        task = Task(question, kb, list(map(_link, record.records("links"))))
        episodes.append(
            replay(task, [t.text("reply") for t in record.records("turns")], rules, gate)
        )
    if not (kept := [episode for episode in episodes if is_accepted(episode)]):
        raise UserError(f"{path}: none of these episodes reaches its answer on this graph")
    return kept


def _link(record: Record) -> Link:
    target, span = record.text("target"), record.items("span")
    if span and [type(each) for each in span] != [int, int]:
        raise record.error("span is not two positions")
    return Link(
        record.text("handle"),
        read_value(target) or Entity(target),
        (span[0], span[1]) if span else None,
    )


def _bare(reply: str) -> str:
    """A model that was trained from scratch has no words for a teacher's reasoning."""
    if not (move := MOVE.search(reply.rpartition("</think>")[2])):
        return reply
    inside = move[2].strip()
    with suppress(Malformed):
        inside = " ".join(map(str, read_actions(inside)))
    return scripted(f"<{move[1]}> {inside} </{move[1]}>")


def retell(episode: Episode, rules: Rules, gate: Gate) -> Episode:
    """The same replies under a student's rules."""
    return replay(episode.task, [turn.reply for turn in episode.turns], rules, gate)


def replay(task: Task, replies: Sequence[str], rules: Rules, gate: Gate) -> Episode:
    """For a single turn, the actions that worked are joined into one reply."""
    episode = Episode.start(task, rules.model_copy(update={"single_turn": False}), gate)
    for reply in replies:
        if not episode.done:
            episode.take(_bare(reply) if rules.terse else reply)
    if not rules.single_turn:
        return episode
    moves = (MOVE.search(t.reply) for t in episode.turns if not t.observation.startswith("error"))
    actions = " ".join(move[2].strip() for move in moves if move and move[1] == "action")
    episode = Episode.start(task, rules, gate)
    episode.take(scripted(f"<action> {actions} </action>"))
    return episode
