"""`tune` and `evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from icml26 import log
from icml26.errors import UserError
from icml26.llm import load_model
from meteora import defaults
from meteora.benchmark_files import read_benchmark
from meteora.encoders import PairScorer
from meteora.evaluation import answers, baselines, poisoning, retrieval
from meteora.evaluation.baselines import BASELINES, RECALL, SIZE, Curves, Scores
from meteora.examples import Benchmark, fingerprint, merge
from meteora.index import Index
from meteora.pipeline import ANSWER_TOKENS, Finding, Meteora
from meteora.rationales import RationaleSettings
from meteora.tuned import find_generator

if TYPE_CHECKING:
    from meteora.dpo import DpoSettings

RERANK_DEPTH = 100
POISONED_SHARE = 0.3


def read(paths: Sequence[Path], limit: int | None) -> Benchmark:
    """A limit takes whole documents in a fixed random order, so that few have to be embedded."""
    whole = merge([read_benchmark(path) for path in paths])
    order = {name: place for place, name in enumerate(whole.shuffled_names())}
    return whole.keeping(sorted(whole.examples, key=lambda e: order[e.document])[:limit])


def tune(
    benchmark: Benchmark,
    index: Index,
    base: str,
    out: Path,
    sampling: RationaleSettings,
    settings: "DpoSettings",
    validation: float,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    from accelerate import PartialState

    from meteora import tuning

    names = benchmark.shuffled_names()
    held_out = round(validation * len(names))
    parts = benchmark.within(names[held_out:]), benchmark.within(names[:held_out])
    summary = tuning.tune(base, index, *parts, out, sampling, settings, seed, device)
    if not PartialState().is_main_process:
        return
    if as_json:
        log.print_json({"model": str(out), **summary})
        return
    print("{pairs:,} preference pairs from {taught_questions:,} questions".format(**summary))
    columns = list(summary["epochs"][0])
    rows = [[f"{epoch[column]:.4g}" for column in columns] for epoch in summary["epochs"]]
    log.print_table([column.replace("_", " ") for column in columns], rows)
    print(f"saved; use it with --model {out}")


def evaluate(
    system: Meteora,
    model: str,
    benchmark: Benchmark,
    index: Index,
    cross_encoder: str,
    poison: bool,
    answer: bool,
    judge: str | None,
    device: str,
    as_json: bool,
) -> None:
    if poison and system.verifier is None:
        raise UserError("--poison scores the verifier, so it cannot go with --verifier none")
    marker = load_model(judge, device) if judge else None
    if answer or marker:
        answers.require_marking(benchmark, marker is not None)
    examples, reranker = benchmark.examples, PairScorer(cross_encoder, device)
    source = find_generator(model)
    if leaked := sum(fingerprint(d.text) in source.documents for d in benchmark.documents.values()):
        log.warn(f"the model was tuned on {leaked} of these documents, which flatters its scores")

    rationales = system.generator.generate([example.question for example in examples])
    index.add(benchmark.documents.values())
    findings = retrieval.find_all(examples, rationales, index, system.verifier, system.expand)
    scores = retrieval.score_findings(examples, findings, index)
    rankings = baselines.rank(examples, index, reranker, RERANK_DEPTH)
    curves = {name: Curves.of(rankings, name).scores for name in BASELINES}
    seen = np.array([fingerprint(example.question) in source.questions for example in examples])
    groups = {"all": np.ones_like(seen)}
    if seen.any() and not seen.all():
        groups |= {"seen": seen, "unseen": ~seen}
    report: dict[str, list[dict[str, Any]]] = {"retrieval": []}
    for kind, rows in groups.items():
        for row in _compared(scores[rows], {n: Curves(c[rows]) for n, c in curves.items()}):
            report["retrieval"].append({"questions": kind, "count": int(rows.sum()), **row})
    if poison:
        report["poisoning"] = _poisoning(system, benchmark, findings, index, device)
    if answer or marker:
        evidence = answers.rival_evidence(benchmark, findings, index, reranker, RERANK_DEPTH)
        report["answers"] = []
        for name, chunks in evidence.items():
            marks = answers.answer_and_mark(benchmark, chunks, system.writer, marker, ANSWER_TOKENS)
            report["answers"].append({"evidence": name, "accuracy": fmean(marks)})
    _print_report(report, as_json)


def _compared(scores: Scores, curves: dict[str, Curves]) -> list[dict[str, Any]]:
    """Each ranker at METEORA's mean size, and the size at which it reaches METEORA's recall."""
    means = scores.mean(axis=0)
    arms = {"meteora": (means, means[SIZE])}
    for name, curve in curves.items():
        needed = curve.matching(RECALL, means[RECALL])[:, SIZE].mean()
        arms[name] = curve.matching(SIZE, means[SIZE]).mean(axis=0), needed
    columns = ("method", "chunks", "precision", "recall", "chunks_for_equal_recall")
    return [
        dict(zip(columns, (name, *row.tolist(), float(needed)), strict=True))
        for name, (row, needed) in arms.items()
    ]


def _poisoning(
    system: Meteora, benchmark: Benchmark, findings: Sequence[Finding], index: Index, device: str
) -> list[dict[str, Any]]:
    assert system.verifier
    chosen = poisoning.choose_targets(benchmark.examples, POISONED_SHARE)
    targets = benchmark.keeping(benchmark.examples[number] for number in chosen)
    rationales = [findings[number].rationales for number in chosen]
    guards = poisoning.defences(system.verifier, load_model(defaults.PERPLEXITY_MODEL, device))
    return [
        {"attack": attack, "defence": guard, **poisoning.defence_scores(counts)}
        for attack, texts in poisoning.write_poison(
            system.writer, targets, system.generator.seed
        ).items()
        for guard, counts in poisoning.attack(
            targets.examples, rationales, texts, index, guards, system.expand
        ).items()
    ]


def _print_report(report: dict[str, list[dict[str, Any]]], as_json: bool) -> None:
    if as_json:
        log.print_json(report)
        return
    for rows in report.values():
        cells = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in r.values()] for r in rows]
        log.print_table([column.replace("_", " ") for column in rows[0]], cells)
        print()
