"""`bench`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from icml26 import UserError, log
from icml26.files import check_writable
from icml26.log import shown
from icml26.tables import write_csv
from samaudio import benchmarks
from samaudio.benchmarks import Item
from samaudio.commands.common import Choices, open_judge, read_sources
from samaudio.mixing import Mixer, Mixing
from samaudio.prompts import KINDS
from samaudio.scoring import CEILING, IDEAL, Score, parse_combination, score_items
from samaudio.separator import Separator
from samaudio.sources import find_entries

USUAL_COUNT = 100


class Selection(NamedTuple):
    folder: Path
    layout: str
    most: int | None
    seconds: float
    subset: str | None


def bench(
    selection: Selection,
    prompts: Sequence[str],
    save: Path | None,
    out: Path | None,
    choices: Choices,
    as_json: bool,
) -> None:
    folder, combinations = selection.folder, list(dict.fromkeys(map(parse_combination, prompts)))
    official = bool(benchmarks.official_tables(folder))
    if out:
        check_writable(out, (".csv",))
    if save and (save.exists() or official):
        cause = "needs references, and SAM Audio-Bench has none" if official else "exists already"
        raise UserError(f"{save}: {cause}")
    if selection.subset and not official:
        raise UserError(f"{folder}: has no Parquet table, so it has no subsets")
    model, sampling = choices.open()
    if any("visual" in name for name in combinations):
        model.require_eyes()
    combinations = combinations or [k for k in KINDS if k != "visual" or model.config.picture_width]
    judged = official or choices.judge or choices.candidates > 1
    judge = open_judge(choices.judge, choices.device) if judged else None
    visual = any("visual" in name for name in combinations)
    items = _items(selection, official, model, visual, choices.seed)
    if save:
        benchmarks.save_items(items(), save, model.codec.rate)
    arguments = combinations, sampling, choices.candidates, judge, choices.seed
    scores = list(score_items(model, _counted(items()), *arguments))
    if all(score.prompt in (CEILING, IDEAL) for score in scores):
        raise UserError(f"{folder}: has no item with the prompts {' or '.join(combinations)}")
    if unknown := sorted({score.label for score in scores} - {*model.config.labels}):
        log.warn(f"the model was not trained on {len(unknown)} label(s), such as {unknown[0]!r}")
    if out:
        write_csv(out, Score._fields, (score._replace(item=shown(score.item)) for score in scores))
    _print(_summary(scores), judge.config.taught_by if judge else None, as_json)


def _items(
    selection: Selection, official: bool, model: Separator, visual: bool, seed: int
) -> Callable[[], Iterator[Item]]:
    """Makes the same items at every call, so that they need not be held."""
    folder, layout, count, seconds, subset = selection
    if official:
        return partial(benchmarks.official_items, folder, model, subset, count, visual)
    entries, eyes = find_entries(folder, layout), model.config.design.eyes() if visual else None
    sources, _ = read_sources(folder, entries, model.codec, eyes, str(model.device))
    if sources[0].song:
        return partial(benchmarks.stem_items, sources, model.codec.hop, seconds, count)
    mixer = Mixer(sources, Mixing(seconds=seconds).for_scoring(), model.codec)
    return partial(benchmarks.mixed_items, mixer, count or USUAL_COUNT, seed)


def _counted(items: Iterable[Item]) -> Iterator[Item]:
    with log.progress("items", None) as advance:
        for item in items:
            yield item
            advance(1)


def _summary(scores: Sequence[Score]) -> dict[str, dict[str, Any]]:
    grouped = defaultdict(list)
    for score in scores:
        grouped[score.prompt].append(score)
    summary = {}
    for name, own in grouped.items():
        gains = [score.gain for score in own if score.gain is not None]
        ratings = [score.judge for score in own if score.judge is not None]
        summary[name] = {
            "items": len(own),
            "mean_gain": fmean(gains) if gains else None,
            "median_gain": median(gains) if gains else None,
            "judge": fmean(ratings) if ratings else None,
        }
    return summary


def _print(summary: dict[str, dict[str, Any]], taught_by: str | None, as_json: bool) -> None:
    if as_json:
        log.print_json({"prompts": summary, "judge_taught_by": taught_by})
        return
    rows = [
        [name, str(count), *("" if value is None else f"{value:.2f}" for value in values)]
        for name, row in summary.items()
        for count, *values in [row.values()]
    ]
    log.print_table(["Prompt", "Items", "SI-SDR gain, dB", "Median", "Judge"], rows)
