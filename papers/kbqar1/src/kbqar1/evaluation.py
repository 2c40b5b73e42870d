"""What an episode achieved, and what it shows."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from kbqar1.episodes import Episode
from kbqar1.rewards import answer_f1
from kbqar1.sexpr import Entity, parts, show


def marks(episode: Episode) -> dict[str, float]:
    """In percent, but for the turns. `linked` is whether every gold entity, if any, was offered."""
    score, task = answer_f1(episode), episode.task
    found = {
        "F1": 100 * score,
        "exact": 100.0 * (score == 1),
        "answered": 100.0 * bool(episode.written),
        "absent relation": 100.0 * bool(episode.environment.absent_relations),
        "broken query": 100.0 * _is_broken(episode),
        "turns": len(episode.turns),
    }
    if gold := {Entity(name) for name, _ in task.question.entities}:
        found["linked"] = 100.0 * (gold <= {each.target for each in task.links})
    return found


def _is_broken(episode: Episode) -> bool:
    """Whether the answer's own query names a relation that the graph lacks at that place."""
    answered = parts(episode.form) if episode.written and episode.form else []
    return any(part in answered for part in episode.environment.unchecked)


def summarise(episodes: Sequence[Episode]) -> dict[str, float]:
    rows = list(map(marks, episodes))
    names = dict.fromkeys(name for row in rows for name in row)
    means = {name: fmean(row[name] for row in rows if name in row) for name in names}
    return {"questions": len(rows), **means}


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
        "picked": bool(form) and episode.picked,
        "links": {each.handle: show(each.target) for each in task.links},
        "trace": [{"reply": t.reply.strip(), "observation": t.observation} for t in episode.turns],
        "s_expression": form and show(form),
        "sparql": form and task.kb.sparql(form),
    }
