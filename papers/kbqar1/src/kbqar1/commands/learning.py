"""`synthesize` and `train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.files import check_apart, check_writable
from icml26.launching import leads
from icml26.settings import with_overrides
from kbqar1.agents import GOLD
from kbqar1.commands.answering import answered_questions, open_agent
from kbqar1.drills import make_drills
from kbqar1.episodes import make_tasks
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.questions import write_questions
from kbqar1.rejection import is_accepted, sample_episodes, write_episodes


def make_questions(folder: Path, out: Path, count: int, seed: int, as_json: bool) -> None:
    check_writable(out, (".jsonl",))
    if out.exists():  # `synthesize KB -o questions.jsonl` is an easy slip for someone who has some
        raise UserError(f"{out}: exists; choose a new name")
    drills = make_drills(KnowledgeBase.open(folder), count, seed)
    write_questions(out, drills)
    result = {"out": log.shown(out), "questions": len(drills)}
    log.finish(as_json, result, f"{log.shown(out)} holds {len(drills):,} questions")


def synthesize(
    folder: Path,
    path: Path,
    out: Path,
    teacher: str,
    referenced: bool,
    samples: int,
    limit: int | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    check_writable(out, (".jsonl",))
    check_apart(out, [path])
    if teacher == GOLD and not referenced:
        raise UserError("--no-reference needs a model as --teacher")
    kb, questions = KnowledgeBase.open(folder), answered_questions(path, limit)
    agent = open_agent(teacher, kb, (), device)
    played = sample_episodes(
        agent, make_tasks(questions, kb, agent.rules), referenced, samples, seed
    )
    if not (kept := list(filter(is_accepted, played))):
        raise UserError(
            f"{path}: none of the teacher's {len(played):,} episodes reached its answer"
        )
    write_episodes(out, kept)
    result = {"out": log.shown(out), "played": len(played), "accepted": len(kept)}
    log.finish(as_json, result, f"{log.shown(out)} holds {len(kept):,} of {len(played):,} episodes")


def train(
    folder: Path,
    path: Path | None,
    out: Path,
    limit: int | None,
    assignments: Sequence[str],
    as_json: bool,
    **options: Any,
) -> None:
    from kbqar1 import training

    if not leads():
        log.silence()
    if options["episodes"] and (options["teacher"] or not path):
        raise UserError("--episodes takes the place of --teacher, and GRPO still needs QUESTIONS")
    recipe = with_overrides(
        training.PRETRAINED if options["base"] else training.Recipe(), assignments
    )
    kb, questions = KnowledgeBase.open(folder), answered_questions(path, limit) if path else []
    saved = training.train(kb, questions, out, recipe, **options)
    if leads():
        result = {"model": log.shown(out), "questions": len(questions), "steps": saved.history}
        data = f"{len(questions):,} questions" if questions else "drills alone"
        log.finish(as_json, result, f"{log.shown(out)} was trained on {data}")
