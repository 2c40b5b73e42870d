"""`judge`, `meta-eval` and `report`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bespoke.answers import read_answers
from bespoke.benchmark import CRITERIA
from bespoke.commands.opening import first, joined, open_model, with_queries
from bespoke.defaults import Manner, Recall
from bespoke.example import CORPUS_FILE
from bespoke.judging.entailment import Entailment
from bespoke.judging.likelihood import LikelihoodJudge
from bespoke.judging.verdicts import (
    MEASURES,
    Finder,
    Verdict,
    grouped,
    judge_answers,
    read_verdicts,
    summarise,
    write_verdicts,
)
from bespoke.judging.written import WrittenJudge
from bespoke.report import report_page
from icml26 import log
from icml26.errors import UserError
from icml26.files import check_apart, check_writable, write_atomically

REMEDY = "a small model needs --manner likelihood, and a reasoning one may need more --max-tokens"
MODEL_LABELLED = "the benchmark is model-labelled, so this is a demonstration"


@dataclass(frozen=True)
class Choice:
    model: str
    manner: Manner
    max_tokens: int
    concurrency: int | None
    device: str

    def open(self) -> WrittenJudge | LikelihoodJudge:
        model = open_model(self.model, self.concurrency, self.device)
        if self.manner is Manner.written:
            return WrittenJudge(model, self.max_tokens)
        return LikelihoodJudge(model)


def judge(
    folder: Path,
    paths: Sequence[Path],
    out: Path,
    choice: Choice,
    recall: Recall,
    nli_model: str,
    limit: int | None,
    as_json: bool,
) -> None:
    check_writable(out, (".jsonl",))
    check_apart(out, [*paths, folder / CORPUS_FILE])
    whole = with_queries(folder)
    answers = joined({path: read_answers(path, whole) for path in paths})
    benchmark, chosen = first(whole, limit), choice.open()
    if bare := sum(not (query.shots or query.rubric) for query in benchmark.queries):
        log.warn(f"{bare} queries have no scored response, so the judge knows only their need")
    finder: Finder | None = chosen if recall is Recall.model else None
    if recall is Recall.nli:
        finder = Entailment(nli_model, choice.device)
    name = f"{choice.model.partition('@')[0]} ({choice.manner})"
    verdicts = [replace(v, judge=name) for v in judge_answers(benchmark, answers, chosen, finder)]
    failures = Counter(each.failure for each in verdicts if each.failure)
    if not any(each.ratings for each in verdicts):
        cause = failures.most_common(1)[0][0]
        raise UserError(f"nothing could be scored: {cause}{f'; {REMEDY}' * ('judge' in cause)}")
    write_verdicts(out, verdicts)
    for cause, count in failures.items():
        log.warn(f"{count} not scored: {cause}")
    _summarise(verdicts, out, as_json)


def _summarise(verdicts: Sequence[Verdict], out: Path, as_json: bool) -> None:
    systems = {name: summarise(own) for name, own in grouped(verdicts, "system").items()}
    if modelled := any(each.model_labelled for each in verdicts):
        log.info(MODEL_LABELLED)
    if not as_json:
        rows = [
            [
                name,
                *("–" if found[key] is None else f"{found[key]:.1f}" for key in MEASURES),
                f"{found['failed']} of {found['queries']}",
                str(found["failed_claims"]),
            ]
            for name, found in systems.items()
        ]
        log.print_table(["system", *MEASURES.values(), "not scored", "claims undecided"], rows)
    result = {"out": log.shown(out), "model_labelled": modelled, "systems": systems}
    log.finish(as_json, result, f"wrote {log.shown(out)}")


def report(paths: Sequence[Path], out: Path, as_json: bool) -> None:
    check_writable(out, (".html",))
    verdicts = joined({path: read_verdicts(path) for path in paths})
    write_atomically(out, report_page(verdicts))
    _summarise(verdicts, out, as_json)


def meta_eval(folder: Path, choice: Choice, limit: int | None, as_json: bool) -> None:
    from bespoke.judging.agreement import STATISTICS, held_out_cases, meta_evaluate

    benchmark = first(with_queries(folder), limit)
    if not any(held_out_cases(benchmark.queries)):
        raise UserError(f"{folder}: no query has held-out scores, or two scored responses")
    agreement = meta_evaluate(choice.open(), benchmark.queries)
    if not agreement.users:
        raise UserError(f"nothing could be scored: {agreement.failures[0]}; {REMEDY}")
    found = agreement.summary()
    if benchmark.model_labelled:
        log.info(MODEL_LABELLED)
    if not as_json:
        rows = [
            [CRITERIA[k], *map(_estimate, each.values())] for k, each in found["criteria"].items()
        ]
        log.print_table(["criterion", *STATISTICS], rows)
    sentence = "{responses} responses of {users} users; {failed} more could not be scored"
    log.finish(
        as_json, {**found, "model_labelled": benchmark.model_labelled}, sentence.format(**found)
    )


def _estimate(found: dict[str, Any]) -> str:
    interval = "" if found["low"] is None else " [{low:.2f}, {high:.2f}]".format(**found)
    return f"{found['value']:.2f}{interval}"
