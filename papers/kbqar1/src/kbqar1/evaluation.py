"""What an episode achieved, and what it shows."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from kbqar1.episodes import Episode
from kbqar1.rewards import answer_f1
from kbqar1.sexpr import Entity, parts, show


def marks(episode: Episode) -> dict[str, float]:
    """In percent, but for the turns. `linked` is whether every gold entity was offered."""
    score, task = answer_f1(episode), episode.task
    gold = parts(task.question.form) if task.question.form else []
    offered = {each.target for each in task.links}
    return {
        "F1": 100 * score,
        "exact": 100.0 * (score == 1),
        "answered": 100.0 * bool(episode.written),
        "absent relation": 100.0 * bool(episode.environment.absent_relations),
        "linked": 100.0 * all(part in offered for part in gold if isinstance(part, Entity)),
        "turns": len(episode.turns),
    }


def summarise(episodes: Sequence[Episode]) -> dict[str, float]:
    rows = list(map(marks, episodes))
    return {"questions": len(rows), **{name: fmean(row[name] for row in rows) for name in rows[0]}}


def describe(episode: Episode, labelled: int = 100) -> dict[str, Any]:
    """Only the first `labelled` answers are given their labels, as each costs a query."""
    task, result, form = episode.task, episode.result, episode.form if episode.written else None
    labels = [task.kb.label(member) for member in result.members[:labelled]]
    return {
        "question": task.question.text,
        "answered": bool(episode.written),
        "answers": result.answers,
        "labels": labels,
        "partial": result.partial,
        "links": {each.handle: show(each.target) for each in task.links},
        "trace": [{"reply": t.reply.strip(), "observation": t.observation} for t in episode.turns],
        "s_expression": form and show(form),
        "sparql": form and task.kb.sparql(form),
    }
