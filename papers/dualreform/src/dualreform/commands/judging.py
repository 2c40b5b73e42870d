"""`evaluate` and `pseudo-label`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dualreform.baselines import HISTORIES, with_history
from dualreform.candidates import CandidateSettings, expand
from dualreform.commands.indexing import open_corpus
from dualreform.index import Index
from dualreform.logs import read_logs
from dualreform.metrics import in_percent, measure
from dualreform.references import holds_gold, infer_references
from dualreform.rewriter import Rewriter
from dualreform.trec import read_qrels, write_qrels, write_run
from dualreform.turns import Qrels, Turn, answered, fingerprint
from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_folder, check_apart, check_writable
from icml26.llm import Sampling, load_model

QRELS_FILE = "qrels.txt"
SYSTEMS = ("raw query", *HISTORIES, "rewriter", "rewriter and guess")


def usable_turns(turns: Sequence[Turn], files: Sequence[Path]) -> tuple[list[Turn], dict[str, int]]:
    usable, skipped = answered(turns)
    counts = f"{skipped['empty']:,} empty and {skipped['unanswerable']:,} unanswerable"
    if not usable:
        raise UserError(f"{files[0]}: holds no response to search with ({counts})")
    log.info(f"{len(usable):,} turns; skipped {counts} responses")
    return usable, skipped


def _run_file(system: str) -> str:
    return f"{system.replace(' ', '-')}.run"


def _check_output(out: Path) -> None:
    ours = {QRELS_FILE, *map(_run_file, SYSTEMS)}
    held = {path.name for path in out.iterdir()} if out.is_dir() else set()
    if out.is_file() or (held and not (_run_file("rewriter") in held and held <= ours)):
        raise UserError(f"{out}: exists and holds more than runs; choose a new name")


def _check_judged(gold: Qrels, index: Index, corpus: Path) -> None:
    relevant = {name for grades in gold.values() for name, grade in grades.items() if grade > 0}
    absent = sorted(relevant - index.rows.keys())
    if absent and len(absent) == len(relevant):
        raise UserError(f"{corpus}: holds none of the relevant passages, such as {absent[0]}")
    if absent:
        log.warn(f"{corpus} lacks {len(absent):,} relevant passages, such as {absent[0]}")


def evaluate(
    model: str,
    conversations: Sequence[Path],
    corpus: Path,
    qrels: Path | None,
    out: Path | None,
    hyde: str | None,
    device: str,
    as_json: bool,
) -> None:
    if out:
        check_apart(out, [*conversations, corpus, qrels])
        _check_output(out)
    logs, rewriter = read_logs(conversations), Rewriter.load(model, device)
    given = read_qrels(qrels) if qrels else logs.qrels
    turns = [turn for turn in logs.turns if turn.id in given]
    if not turns:
        remedy = f"turns have ids like {logs.turns[0].id}" if qrels else "name some with --qrels"
        raise UserError(f"{qrels or conversations[0]}: no turn has judgements; {remedy}")
    gold, index = {turn.id: given[turn.id] for turn in turns}, open_corpus(corpus, device)
    _check_judged(gold, index, corpus)
    if seen := sum(fingerprint(turn) in rewriter.trained_on for turn in turns):
        log.warn(f"{model} was trained on {seen:,} of these {len(turns):,} turns")

    queries = {"raw query": [turn.query for turn in turns]}
    queries |= {way: with_history(turns, way) for way in HISTORIES}
    queries["rewriter"] = rewriter.rewrite_turns(turns)
    if hyde:
        sampling = Sampling(CandidateSettings().answer_tokens)
        queries["rewriter and guess"] = expand(
            queries["rewriter"], load_model(hyde, device), sampling
        )
    rankings = {system: index.rank(texts) for system, texts in queries.items()}
    scores = {
        system: in_percent(measure(ranking.rows, list(gold.values()), index))
        for system, ranking in rankings.items()
    }
    if out:
        with atomic_folder(out) as scratch:
            write_qrels(scratch / QRELS_FILE, gold)
            for system, ranking in rankings.items():
                write_run(scratch / _run_file(system), system, list(gold), ranking, index)
    unjudged = len(logs.turns) - len(turns)
    if as_json:
        log.print_json({"turns": len(turns), "unjudged": unjudged, "scores": scores})
        return
    rows = [[system, *(f"{value:.1f}" for value in row.values())] for system, row in scores.items()]
    log.print_table(["query", *scores["rewriter"]], rows)
    log.info(f"{len(turns):,} turns; {unjudged:,} more have no judgements")


def pseudo_label(
    conversations: Sequence[Path],
    corpus: Path,
    out: Path,
    model: str | None,
    count: int,
    device: str,
    as_json: bool,
) -> None:
    check_writable(out, (".qrels", ".txt", ".trec"))
    check_apart(out, [*conversations, corpus])
    logs, refiner = read_logs(conversations), Rewriter.load(model, device) if model else None
    turns, skipped = usable_turns(logs.turns, conversations)
    index = open_corpus(corpus, device)
    references = infer_references(turns, index, refiner.refine(turns) if refiner else None, count)
    if not (labelled := sum(map(bool, references.values()))):
        raise UserError(f"{corpus}: no response shares a word with these passages")
    write_qrels(out, references)
    result: dict[str, Any] = {"qrels": log.shown(out), "turns": labelled, "skipped": skipped}
    sentence = f"{log.shown(out)} labels {labelled:,} turns"
    if judged := [turn.id for turn in turns if turn.id in logs.qrels]:
        result["accuracy"] = 100 * holds_gold(references, logs.qrels, judged).mean()
        sentence += f"; {result['accuracy']:.0f}% of the judged ones include a relevant passage"
    log.finish(as_json, result, sentence)
