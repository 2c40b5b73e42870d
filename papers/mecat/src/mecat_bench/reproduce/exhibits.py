"""The report's plots and tables."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table
from mecat_bench.reproduce.claims import d_prime, details, gap
from mecat_bench.reproduce.profiles import Config
from mecat_bench.reproduce.published import CURRENT, SUPERSEDED

if TYPE_CHECKING:
    import matplotlib.figure

SYSTEMS = {"detailed": "#0072b2", "generic": "#e69f00", "wrong": "#999999"}
PLOTTED = {"date": "DATE", "fense": "FENSE-style", "cider": "CIDEr × 10", "bleu-1": "BLEU-1"}
PAIR_KINDS = {"HC": "both right", "HI": "one wrong", "HM": "human, machine", "MM": "two machines"}


def exhibits(config: Config, runs: Runs) -> list[Exhibit]:
    """Whatever finished is shown."""
    makers: list[Callable[[Runs], Iterator[Exhibit]]] = [
        *(partial(_separation, corpus=name) for name in config.corpora),
        *(partial(_agreement, corpus=name) for name in config.judgements),
        *(_detector, _tagger, _captioners, _published),
    ]
    shown: list[Exhibit] = []
    for make in makers:
        with suppress(NotRun):
            shown += make(runs)
    return shown


def _separation(runs: Runs, corpus: str) -> Iterator[Exhibit]:
    found = details(runs, "separation", corpus)
    scores = found["scores"]

    def draw(figure: "matplotlib.figure.Figure") -> None:
        panels = np.ravel(figure.subplots(1, len(PLOTTED), sharey=True))
        for axes, (metric, title) in zip(panels, PLOTTED.items(), strict=True):
            for system, colour in SYSTEMS.items():
                axes.ecdf(scores[system][metric], color=colour, label=system)
            axes.set(title=title, xlabel="points", xlim=(-10, 100))
        panels[0].set_ylabel("share of clips at or below")
        panels[-1].legend(loc="lower right")

    examples = "; ".join(f"{system}: “{found['shown'][system]}”" for system in SYSTEMS)
    yield Figure(f"Three systems on {corpus}", f"For one clip, {examples}", draw, (10, 2.8))
    rows = []
    for metric in scores["detailed"]:
        pairs = [
            np.column_stack([scores["detailed"][metric], scores[worse][metric]])
            for worse in ("generic", "wrong")
        ]
        means = [f"{np.mean(scores[system][metric]):.1f}" for system in SYSTEMS]
        rows.append([metric, *means, *(f"{gap(p):.1f} (d′ {d_prime(p):.2f})" for p in pairs)])
    header = ["Metric", *SYSTEMS, "detailed − generic", "detailed − wrong"]
    yield Table(f"Means on {corpus}", f"Over {len(found['groups']):,} clips.", header, rows)


def _agreement(runs: Runs, corpus: str) -> Iterator[Exhibit]:
    found = details(runs, "agreement", corpus)
    kinds = {
        kind: np.array(found["kinds"]) == kind for kind in PAIR_KINDS if kind in found["kinds"]
    }
    rows = [
        [metric, *(f"{np.mean(points, where=chosen):.1f}" for chosen in (*kinds.values(), True))]
        for metric, points in found["points"].items()
    ]
    caption = (
        f"Percent of {len(found['kinds']):,} pairs; a tie counts half. "
        "Every embedding metric but no-fluency has our fluency penalty."
    )
    header = ["Metric", *(PAIR_KINDS[kind] for kind in kinds), "all"]
    yield Table(f"Agreement with people on {corpus}", caption, header, rows)


def _detector(runs: Runs) -> Iterator[Exhibit]:
    metrics = runs.finished("fluency", "detector")[0].metrics
    caption = (
        f"Trained from {metrics['examples']:,.0f} synthetic examples that share no opening with a "
        "tested caption. Precision, recall and F1 are on people's labels; `flagged` is the share "
        "of MECAT's own references that it would penalise."
    )
    rows = [[name, f"{value:.1f}"] for name, value in metrics.items() if name != "examples"]
    yield Table("The fluency detector", caption, ["", "%"], rows)


def _tagger(runs: Runs) -> Iterator[Exhibit]:
    metrics = runs.finished("tagger", "probe")[0].metrics
    caption = "On mixtures of validation recordings, which also chose each head's penalty."
    rows = [[label, f"{value:.1f}"] for label, value in metrics.items()]
    yield Table("The tagger", caption, ["Label", "Average precision"], rows)


def _captioners(runs: Runs) -> Iterator[Exhibit]:
    found, said = (
        details(runs, "captioner", "pipeline"),
        details(runs, "captioner", "whisper")["said"],
    )
    rows = [
        [" → ".join(domains), clip["reference"], clip["chosen"]["short"], said[clip["key"]]]
        for clip, domains in zip(found["shown"], found["domains"], strict=False)
    ]
    metrics = runs.finished("captioner", "pipeline")[0].metrics
    fates = {name.removeprefix("drafts/"): n for name, n in metrics.items() if "/" in name}
    caption = "The filters' verdicts on all drafts: " + ", ".join(
        f"{n:.0f} {fate}" for fate, n in fates.items()
    )
    header = ["Domain → found", "Reference", "Pipeline", "Whisper"]
    yield Table("Short captions, clip by clip", f"{caption}.", header, rows)
    clip = found["shown"][-1]
    turns = [(name, each["statement"]) for name, some in clip["findings"].items() for each in some]
    turns.append(("reasoning", clip["reasoning"]))
    for draft in clip["drafts"]:
        fate = f" (rejected: {draft['rejected']})" if draft["rejected"] else ""
        turns.append((draft["kind"] + fate, f"{draft['question']} {draft['text']}".strip()))
    yield Dialogue("From findings to captions", f"The last clip, {clip['key']}.", turns)


def _published(runs: Runs) -> Iterator[Exhibit]:
    rows = [[row.name, f"{row.total:.1f}", f"{row.recomputed:.2f}"] for row in CURRENT + SUPERSEDED]
    caption = "No predictions were published, so only the aggregation can be checked."
    yield Table("Published totals", caption, ["System", "Published", "From its columns"], rows)
