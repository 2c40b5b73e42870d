"""`evaluate`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from autagent import defaults
from autagent.commands.opening import Equipment, tell_failures
from autagent.defaults import Hearing
from autagent.outcomes import Outcomes, Subset
from autagent.questions import (
    Question,
    check_audio,
    read_predictions,
    read_questions,
    warn_of_lookalikes,
)
from autagent.reasoners import load_reasoner
from autagent.scoring import is_correct, summarise
from autagent.strategies import choose_by
from autagent.tools.declaring import RESERVED
from icml26 import log
from icml26.errors import UserError
from icml26.files import check_apart, check_writable, write_atomically
from icml26.records import write_records

FORMAT = 1


@dataclass(frozen=True)
class Contest:
    policy: str | None
    reasoner: str | None
    hearing: Hearing
    strategies: Sequence[str]
    shuffle: bool
    seed: int


def evaluate(
    path: Path,
    audio: Path | None,
    contest: Contest,
    predictions: Path | None,
    out: Path | None,
    equipment: Equipment,
    as_json: bool,
) -> None:
    warn_of_lookalikes(path, questions := read_questions(path, audio))
    if predictions:
        if out or contest.policy or contest.reasoner or contest.strategies:
            raise UserError("--predictions goes without --policy, --reasoner, --strategy and --out")
        answers = read_predictions(predictions, questions)
        _show({"predictions": summarise(questions, answers)}, {}, as_json)
        return
    if out:
        check_writable(out, (".json", ".jsonl"))
        check_apart(out, [path])
    check_audio(questions)
    questions = [each.shuffled(contest.seed) if contest.shuffle else each for each in questions]
    outcomes, chosen = _choose(questions, contest, equipment)
    scores: dict[str, Any] = {}
    for name, subsets in chosen.items():
        answers = outcomes.answers(list(zip(questions, subsets, strict=True)))
        if out and not scores:
            _write(out, questions, subsets, answers)
        scores[name] = {**summarise(questions, answers), "calls": fmean(map(len, subsets))}
    _show(scores, tell_failures(outcomes.toolbox), as_json)


def _choose(
    questions: Sequence[Question], contest: Contest, equipment: Equipment
) -> tuple[Outcomes, dict[str, list[Subset]]]:
    names, chosen = contest.strategies, {}
    if contest.reasoner and not contest.policy and "policy" not in names:
        toolbox, names = equipment.toolbox(), names or ["none"]
        toolbox.check([name for name in names if name not in RESERVED])
        reasoner = load_reasoner(contest.reasoner, toolbox, contest.hearing, equipment.device)
        outcomes, tools, most = Outcomes(toolbox, reasoner), (*toolbox.tools,), defaults.MOST_TOOLS
    else:
        policy, names = contest.policy or defaults.POLICY, names or ["policy", "none"]
        agent = equipment.agent(policy, contest.reasoner, contest.hearing)
        outcomes, tools, most = agent.outcomes, agent.policy.design.tools, agent.policy.design.most
        outcomes.toolbox.check([name for name in names if name not in RESERVED])
        if "policy" in names:
            chosen["policy"] = agent.choose(questions)
    return outcomes, {
        name: chosen.get(name) or choose_by(name, questions, tools, most, outcomes, contest.seed)
        for name in names
    }


def _write(
    out: Path, questions: Sequence[Question], subsets: Sequence[Subset], answers: Sequence[str]
) -> None:
    """Each benchmark's own scorer looks for the answer under another key."""
    rows = [
        {
            "format": FORMAT,
            **question.row(out.parent),
            "tools": list(subset),
            "model_output": answer,
            "answer_prediction": answer,
            "correct": is_correct(answer, question.answer, question.choices),
        }
        for question, subset, answer in zip(questions, subsets, answers, strict=True)
    ]
    if out.suffix.lower() == ".json":
        write_atomically(out, json.dumps(rows, indent=1) + "\n")
    else:
        write_records(out, rows)


def _show(scores: Mapping[str, Any], failures: Mapping[str, int], as_json: bool) -> None:
    if as_json:
        log.print_json({"strategies": scores, "failures": failures})
        return
    columns, first = scores.values(), next(iter(scores.values()))
    rows = [["accuracy, %", str(first["questions"]), *(f"{s['accuracy']:.1f}" for s in columns)]]
    if "calls" in first:
        rows.append(["calls a question", "", *(f"{s['calls']:.2f}" for s in columns)])
    rows.append(["unanswered", "", *(str(s["unanswered"]) for s in columns)])
    for facet, parts in first["by"].items():
        for value in sorted(parts):
            cells = (f"{s['by'][facet][value]['accuracy']:.1f}" for s in columns)
            rows.append([f"{facet}: {value}", str(parts[value]["questions"]), *cells])
    log.print_table(("", "questions", *scores), rows)
