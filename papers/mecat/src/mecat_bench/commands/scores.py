"""`mecat score` and `mecat compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.hub import ModelUnavailable
from icml26.models import default_model_folder
from mecat_bench import defaults
from mecat_bench.keys import Missing, match_keys
from mecat_bench.predictions import read_predictions
from mecat_bench.references import read_references
from mecat_bench.scoring import Scorecard, score_groups
from mecat_bench.summary import FORMAT, clip_rows, summarise, widest_differences
from mecat_bench.tasks import DOMAINS
from mecat_bench.totals import MEASURES
from mecat_bench.writers import check_output, write_page, write_rows

TOTALS = {"caption": "caption total", "qa": "QA total", "plain": "total"}


@dataclass(frozen=True)
class Options:
    references: str
    encoder: str
    fluency: str | None
    missing: Missing
    domains: Sequence[str]
    clamp: bool
    device: str


def score(predictions: Path, options: Options, per_clip: Path | None, as_json: bool) -> None:
    if per_clip:
        check_output(per_clip, [predictions, options.references], [".csv", ".jsonl"])
    (card,), result = _evaluate([predictions], options)
    if per_clip:
        write_rows(per_clip, list(clip_rows(card)))
    (system,) = result.pop("systems")
    del result["pairs"]
    if as_json:
        log.print_json(result | system)
        return
    rows = [[name, f"{g['items']:,}", *_measures(g)] for name, g in system["groups"].items()]
    if result["task"] != "plain":
        rows.append([_total_name(result), "", *_measures(system)])
    log.print_table(["", "items", "DATE", "similarity", "discriminability"], rows)
    _print_conditions(result, [system])


def compare(paths: Sequence[Path], options: Options, html: Path, top: int, as_json: bool) -> None:
    check_output(html, [*paths, options.references], [".html", ".htm"])
    cards, result = _evaluate(paths, options)
    result["differences"] = widest_differences(cards, top)
    write_page(html, result)
    if as_json:
        log.print_json(result)
        return
    rows = [[system["name"], *_measures(system)] for system in result["systems"]]
    log.print_table([_total_name(result), "DATE", "similarity", "discriminability"], rows)
    print()
    log.print_table(
        ["higher", "lower", "difference", "p (paired, Holm)"],
        [
            [p["better"], p["worse"], _shown(p["difference"]), f"{p['p']:.4f}"]
            for p in result["pairs"]
        ],
    )
    _print_conditions(result, result["systems"])
    log.info(f"page: {html}")


def _evaluate(paths: Sequence[Path], options: Options) -> tuple[list[Scorecard], dict[str, Any]]:
    domains = [domain.upper() for domain in options.domains]
    if unknown := sorted(set(domains) - set(DOMAINS)):
        raise UserError(f"--domain {unknown[0]}: choose from {', '.join(DOMAINS)}")
    systems = [read_predictions(path) for path in paths]
    benchmark = read_references(options.references)
    if domains:
        benchmark = benchmark.within(domains)
    groups, reports = match_keys(benchmark, systems, options.missing)

    from mecat_bench.fluency import FluencyDetector  # bad files are refused before torch loads
    from mecat_bench.metric import Scorer

    fluency = _detector_name(options.fluency)
    detector = FluencyDetector.load(fluency, options.device) if fluency else None
    try:
        scorer = Scorer.load(options.encoder, detector, options.device)
    except ModelUnavailable as error:
        if options.encoder != defaults.ENCODER:
            raise
        raise UserError(f"{error}; --encoder names another") from error
    cards = score_groups(groups, systems, scorer, options.clamp)
    scored = [group.subtask for group in groups]
    return cards, {
        "format": FORMAT,
        "references": benchmark.name,
        "task": benchmark.task,
        "encoder": scorer.encoder.source.name,
        "encoder_version": scorer.encoder.source.version(),
        "fluency": fluency,
        "missing": options.missing,
        "clamped": options.clamp,
        "not_scored": [each.name for each in benchmark.subtasks if each not in scored],
        **summarise(cards, reports),
    }


def _detector_name(asked: str | None) -> str | None:
    if asked is not None:
        return None if asked == "off" else asked
    folder = default_model_folder("mecat", defaults.FLUENCY)
    if not folder.is_dir():
        log.warn("the fluency penalty is off, as there is no detector; `mecat train` makes one")
    return str(folder) if folder.is_dir() else None


def _total_name(result: Mapping[str, Any]) -> str:
    return ("partial " if result["not_scored"] else "") + TOTALS[result["task"]]


def _shown(estimate: Mapping[str, float]) -> str:
    return f"{estimate['mean']:.2f} [{estimate['low']:.1f}, {estimate['high']:.1f}]"


def _measures(row: Mapping[str, Any]) -> list[str]:
    return [_shown(row[measure]) for measure in MEASURES]


def _print_conditions(result: Mapping[str, Any], systems: Sequence[Mapping[str, Any]]) -> None:
    print(f"\nPoints out of 100, with 95% intervals over clips. Encoder: {result['encoder']}.")
    if result["not_scored"]:
        print(f"Not scored, and left out of the total: {', '.join(result['not_scored'])}.")
    if result["clamped"]:
        print("Negative similarities count as 0.")
    if not result["fluency"]:
        print("Fluency penalty: off.")
        return
    for system in systems:
        flagged, items = (
            sum(g[n] for g in system["groups"].values()) for n in ("disfluent", "items")
        )
        print(f"Fluency penalty: on {flagged:,} of {items:,} predictions of {system['name']}.")
