"""Agreement with the people who judged FENSE's caption pairs, and with their fluency labels."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from icml26.harness import Context, Outcome
from mecat_bench.datasets import FLUENCY_EXAMPLES, FLUENCY_LABELS
from mecat_bench.fluency import FluencyDetector
from mecat_bench.fluency_training import detection_rates, read_examples, train_detector
from mecat_bench.metric import ERROR_THRESHOLD, Scorer
from mecat_bench.references import read_references
from mecat_bench.reproduce.jobs import MODEL, Agreement, Detection, located
from mecat_bench.reproduce.panel import Panel

FALSE_ALARM_CLIPS = 500


def _read_judgements(path: Path) -> list[dict[str, Any]]:
    return json.loads(path.read_bytes())


def _pairs(clip: dict[str, Any]) -> dict[str, list[Any]]:
    """By name: HC, HI, HM, MM_1… Each holds two captions first and the votes last."""
    return {
        name: pair for name, pair in clip.items() if pair and name[:2] in ("HC", "HI", "HM", "MM")
    }


def train_fluency(job: Detection, context: Context) -> Outcome:
    folder = context.data[job.data]
    labelled = read_examples(folder / FLUENCY_LABELS)
    tested = set(labelled.captions)
    for source in job.judgements:
        for clip in _read_judgements(located(source, context)):
            tested.update(clip["references"], *(pair[:2] for pair in _pairs(clip).values()))
    examples = read_examples(folder / FLUENCY_EXAMPLES).without(tested)
    train_detector(examples, context.folder / MODEL, job.recipe, context.seed, context.device)
    detector = FluencyDetector.load(context.folder / MODEL, context.device)
    chances, errors = detector(labelled.captions), labelled.labels[:, -1]
    entries = read_references(located(job.captions, context)).entries
    sample = entries[:: max(1, len(entries) // FALSE_ALARM_CLIPS)]
    alarms = {
        f"flagged/{aspect}": 100
        * np.mean(detector([e.texts[aspect][0] for e in sample]) > ERROR_THRESHOLD)
        for aspect in ("long", "short", "environment")
    }
    return Outcome(
        {**detection_rates(chances, errors), **alarms, "examples": len(examples.captions)},
        {"flagged": chances > ERROR_THRESHOLD, "errors": errors > 0, "captions": labelled.captions},
    )


def agree(job: Agreement, context: Context) -> Outcome:
    """A metric gets 100 for a pair if it prefers what most votes did, and 50 for a tie."""
    clips = _read_judgements(located(job.judgements, context))
    detector = FluencyDetector.load(context.needs[0].folder / MODEL, context.device)
    scorer = Scorer.load(job.encoder, detector, context.device)
    points: dict[str, list[float]] = defaultdict(list)
    groups, kinds = [], []
    for name, panels in _panels(clips, scorer):
        pairs = [_pairs(clip).get(name) for clip in clips]
        first, second = (
            panel([pair[side] if pair else None for pair in pairs])
            for side, panel in enumerate(panels)
        )
        votes = np.sign([sum(pair[-1]) if pair else 0 for pair in pairs])
        decided = np.flatnonzero(votes)
        for metric in first:
            points[metric] += (50 + 50 * votes * np.sign(first[metric] - second[metric]))[
                decided
            ].tolist()
        groups += decided.tolist()
        kinds += [name[:2]] * len(decided)
    metrics = {metric: float(np.mean(values)) for metric, values in points.items()}
    return Outcome(metrics, {"points": points, "groups": groups, "kinds": kinds})


def _panels(
    clips: list[dict[str, Any]], scorer: Scorer
) -> Iterator[tuple[str, tuple[Panel, Panel]]]:
    """The references for each side of a pair. A human caption is never among its own."""

    def panel(name: str = "", side: int = 0) -> Panel:
        removed = [_pairs(clip).get(name, (None, None))[side] for clip in clips]
        kept = zip(clips, removed, strict=True)
        return Panel(scorer, [[r for r in clip["references"] if r != own] for clip, own in kept])

    whole = panel()
    for name in sorted({name for clip in clips for name in _pairs(clip)}):
        first = whole if name.startswith("MM") else panel(name)
        yield name, (first, panel(name, 1) if name == "HC" else first)
