"""`ask` and `evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.files import check_apart, check_writable
from icml26.records import tidy, write_records
from icml26.settings import with_overrides
from kbqar1.agents import Agent
from kbqar1.commands.graphs import print_answers
from kbqar1.episodes import make_tasks
from kbqar1.evaluation import describe, marks, summarise
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.questions import Question, read_questions

LONGEST_QUESTION = 2000  # characters


def open_agent(name: str, kb: KnowledgeBase, assignments: Sequence[str], device: str) -> Agent:
    agent = Agent.load(name, device)
    if agent.relations and not any(map(kb.has_relation, agent.relations)):
        raise UserError(
            f"{name}: was trained on another graph; train a policy, or name a chat model"
        )
    return replace(agent, rules=with_overrides(agent.rules, assignments))


def answered_questions(path: Path, limit: int | None) -> list[Question]:
    every = read_questions(path)
    if not (kept := [question for question in every if question.answers]):
        raise UserError(f"{path}: no question has answers")
    if len(kept) < len(every):
        log.warn(f"{path}: {len(every) - len(kept):,} questions have no answers, and are left out")
    return kept[:limit]


def ask(
    folder: Path, question: str, model: str, assignments: Sequence[str], device: str, as_json: bool
) -> None:
    if not 0 < len(question := tidy(question)) <= LONGEST_QUESTION:
        raise UserError(f"a question has from 1 to {LONGEST_QUESTION:,} characters")
    kb = KnowledgeBase.open(folder)
    found = describe(open_agent(model, kb, assignments, device).ask(question, kb))
    if as_json:
        log.print_json(found)
        return
    lines = [f"{handle} = {name}" for handle, name in found["links"].items()] or [
        "no entity is named"
    ]
    for turn in found["trace"]:
        lines += filter(None, [turn["reply"], turn["observation"] and f"  → {turn['observation']}"])
    lines += filter(None, [found["s_expression"], found["sparql"]])
    if found["picked"]:
        lines.append("the model picked its answer from what it had found; this is its last query")
    for line in lines:
        log.info("".join(filter(str.isprintable, tidy(line))))
    if found["answered"]:
        print_answers(found["answers"], found["labels"], found["partial"])
    else:
        print("no answer was reached")


def evaluate(
    folder: Path,
    path: Path,
    model: str,
    out: Path | None,
    limit: int | None,
    assignments: Sequence[str],
    device: str,
    as_json: bool,
) -> None:
    if out:
        check_writable(out, (".jsonl",))
        check_apart(out, [path])
    kb, questions = KnowledgeBase.open(folder), answered_questions(path, limit)
    agent = open_agent(model, kb, assignments, device)
    episodes = agent.run(make_tasks(questions, kb, agent.rules))
    if out:
        write_records(
            out, (describe(each, labelled=10) | {"marks": marks(each)} for each in episodes)
        )
    kinds = sorted({question.kind for question in questions} - {""})
    by_kind = {k: summarise([e for e in episodes if e.task.question.kind == k]) for k in kinds}
    overall = summarise(episodes)
    if as_json:
        log.print_json({**overall, "by_kind": by_kind})
    else:
        rows = [("all", overall), *by_kind.items()]
        cells = [
            [kind, *(f"{round(row[n], 1):g}" if n in row else "" for n in overall)]
            for kind, row in rows
        ]
        log.print_table(["kind", *overall], cells)
