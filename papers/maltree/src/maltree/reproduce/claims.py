"""The paper's claims, and the questions that its validation leaves open."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Claim, Criterion, Evidence, Runs, over_items, over_seeds
from maltree.datasets import DATASETS, PAPER_EMBEDDINGS
from maltree.defaults import VIEWS
from maltree.reproduce.profiles import Config

PUBLISHED_ACCURACY = {"structural": 87.51, "behavioural": 87.23, "image": 94.91}
OURS = "our question"


def claims(config: Config) -> Iterator[Claim]:
    yield from _corpus_claims(config)
    yield from _simulation_claims(config)
    if config.corpus == PAPER_EMBEDDINGS.name:
        for view, published in PUBLISHED_ACCURACY.items():
            yield Claim(
                f"published-fusion-accuracy/{view}",
                f"The published fused embedding tells families apart better than the {view} one.",
                f"93.69 against {published}",
                [config.corpus],
                Criterion(kind="superior", interval="bootstrap"),
                "points",
                partial(_published_accuracy, view),
            )


def _corpus_claims(config: Config) -> Iterator[Claim]:
    def claim(
        name: str, statement: str, paper: str, bound: float | None, unit: str, measure: Any
    ) -> Claim:
        test = Criterion(
            kind="superior" if bound is None else "threshold",
            margin=bound or 0,
            interval="bootstrap",
        )
        return Claim(name, statement, paper, [config.corpus], test, unit, measure)

    simulated = DATASETS[config.corpus].origin == "simulated"
    parent, child = ("the first family", "the second") if simulated else ("Mirai", "Gafgyt")
    yield claim(
        "temporal-consistency",
        "In the NJ tree rooted at the earliest sample, over 85% of sibling pairs are consistent "
        "with their years, counting ties as consistent.",
        "87.1%", 85, "%", _with_ties,
    )  # fmt: skip
    yield claim(
        "siblings-are-contemporaries",
        "That score is higher than with the dates shuffled, as it is if siblings share a year.",
        f"{OURS}; it has no baseline", None, "points", partial(_with_ties, baseline="shuffled"),
    )  # fmt: skip
    yield claim(
        "consistency-beats-reversed-time",
        "That score is higher than with time running backwards.",
        f"{OURS}; it has no baseline", None, "points", partial(_with_ties, baseline="reversed"),
    )  # fmt: skip
    for resolution in ("year", "day"):
        yield claim(
            f"shorter-branch-is-older/by-{resolution}",
            f"Of sibling pairs tied neither in {resolution} nor in length, over 55% have the "
            "older sample on the shorter branch.",
            "what its 87.1% is taken to show", 55, "%", partial(_untied, resolution),
        )  # fmt: skip
    yield claim(
        "outlier-removal-helps",
        "Removing outliers raises temporal consistency.",
        "88.5% against 87.1%", None, "points", _outlier_removal,
    )  # fmt: skip
    yield claim(
        "root-to-tip",
        "Within a family, later samples lie further from the root.",
        OURS, 0, "correlation", _root_to_tip,
    )  # fmt: skip
    yield claim(
        "rates-differ-tenfold",
        "The fastest family drifts over ten times as fast as the slowest.",
        "over 10× for Bashlite and Syslogk", 10, "×", _rate_ratio,
    )  # fmt: skip
    yield claim(
        "mirai-gafgyt/direction",
        f"The family graph's edge runs from {parent} to {child}, whose median distance to their "
        "common ancestor is the larger.",
        "Mirai → Gafgyt", 0, "distance", _direction,
    )  # fmt: skip
    yield claim(
        "mirai-gafgyt/kinship",
        f"For most samples of {child}, the nearest leaf of another family belongs to {parent}.",
        "Gafgyt is among Mirai's descendants", 50, "%", _kinship,
    )  # fmt: skip


def _details(runs: Runs, variant: str = "nj") -> Any:
    return runs.finished("corpus", variant)[0].details


def _percent(values: NDArray[Any]) -> float:
    return 100 * float(np.mean(values))


def _share(rows: NDArray[Any]) -> float:
    """Rows are (hits, trials)."""
    return 100 * float(rows[:, 0].sum() / max(1, rows[:, 1].sum()))


def _with_ties(runs: Runs, baseline: str = "") -> Evidence:
    pairs = _details(runs)["pairs"]["earliest"]
    agreement = np.array(pairs["by_year"])
    return over_items(
        agreement >= 0,
        {"shuffled": pairs["shuffled"], "reversed": agreement <= 0}.get(baseline),
        groups=pairs["family"],
        training_runs=0,
        statistic=_percent,
        note=f"{np.mean(agreement == 0):.0%} of the {len(agreement):,} pairs are ties, which "
        "raise the score and say nothing of order.",
    )


def _untied(resolution: str, runs: Runs) -> Evidence:
    pairs = _details(runs)["pairs"]["earliest"]
    agreement = np.array(pairs[f"by_{resolution}"])
    return over_items(
        np.column_stack([agreement > 0, agreement != 0]),
        groups=pairs["family"],
        training_runs=0,
        statistic=_share,
        note=f"{np.count_nonzero(agreement):,} untied pairs; a coin scores 50%.",
    )


def _outlier_removal(runs: Runs) -> Evidence:
    arms = [_details(runs)["pairs"][name] for name in ("no outliers", "earliest")]
    families = sorted({family for pairs in arms for family in pairs["family"]})
    tallies = np.zeros((2, len(families), 2))
    for tally, pairs in zip(tallies, arms, strict=True):
        rows = [(agreement >= 0, 1) for agreement in pairs["by_year"]]
        np.add.at(tally, np.searchsorted(families, pairs["family"]), rows)
    return over_items(*tallies, groups=families, training_runs=0, statistic=_share)


def _root_to_tip(runs: Runs) -> Evidence:
    tips = _details(runs)["tips"]
    families, values = np.array(tips["family"]), np.array([tips["year"], tips["depth"]])
    names, moments = sorted(set(tips["family"]) - {""}), []
    for name in names:
        own = values[:, families == name]
        years, depths = own - own.mean(axis=1, keepdims=True)
        moments.append([years @ depths, years @ years, depths @ depths])

    def correlation(rows: NDArray[Any]) -> float:
        joint, first, second = rows.sum(axis=0)
        return float(joint / (np.sqrt(first * second) or 1))

    return over_items(moments, groups=names, training_runs=0, statistic=correlation)


def _two_groups(first: list[float], second: list[float], compare: Any, note: str) -> Evidence:
    """`compare(first, second)` over resamples of both groups' items."""
    rows = np.array([(0, value) for value in first] + [(1, value) for value in second])

    def statistic(drawn: NDArray[Any]) -> float:
        # A resample that misses a whole group takes that group as it is.
        parts = (drawn[drawn[:, 0] == side, 1] for side in (0, 1))
        groups = [
            part if len(part) else whole for part, whole in zip(parts, (first, second), strict=True)
        ]
        return float(compare(*groups))

    return over_items(
        rows, groups=np.arange(len(rows)), training_runs=0, statistic=statistic, note=note
    )


def _rate_ratio(runs: Runs) -> Evidence:
    details = _details(runs, "rates")
    (fastest, slowest), (fast, slow) = details["extremes"], details["drifts"]
    note = f"{fastest} against {slowest}, chosen on half of the samples and measured on the rest."
    return _two_groups(fast, slow, lambda a, b: np.mean(a) / (np.mean(b) or 1e-12), note)


def _direction(runs: Runs) -> Evidence:
    parent, child = _details(runs)["case"]["depths"]
    note = "The interval takes the tree and its root, the earliest sample, as given."
    return _two_groups(parent, child, lambda a, b: np.median(b) - np.median(a), note)


def _kinship(runs: Runs) -> Evidence:
    case = _details(runs)["case"]
    hits = case["nearest_is_parent"]
    return over_items(
        hits,
        groups=np.arange(len(hits)),
        training_runs=0,
        statistic=_percent,
        chance=100 * case["parent_share"],
        note="A shared file format draws two families together, as shared code does.",
    )


def _published_accuracy(view: str, runs: Runs) -> Evidence:
    fused, single = (runs.finished("published-views", name)[0].details for name in ("fused", view))
    ids = sorted(fused["hits"].keys() & single["hits"].keys())
    return over_items(
        *([arm["hits"][name] for name in ids] for arm in (fused, single)),
        groups=[fused["families"][name] for name in ids],
        training_runs=1,
        statistic=_percent,
    )


def _simulation_claims(config: Config) -> Iterator[Claim]:
    def claim(
        name: str, statement: str, paper: str, test: Criterion, unit: str, *arms: str
    ) -> Claim:
        """An arm is `features.metric`."""

        def measure(runs: Runs) -> Evidence:
            return over_seeds(*(runs.scores("simulation", *arm.split(".")) for arm in arms))

        return Claim(
            f"simulated/{name}", statement, paper, [config.simulation], test, unit, measure
        )

    closer, higher = Criterion(kind="superior", better="lower"), Criterion(kind="superior")
    no_truth = f"{OURS}; it has no true tree"
    yield claim(
        "tree-recovered",
        "NJ on fused features is closer to the true tree than the same tree with shuffled leaves.",
        no_truth, closer, "RF points", "fused.rf_nj", "fused.rf_shuffled",
    )  # fmt: skip
    yield claim(
        "nj-beats-upgma",
        "NJ is closer to the true tree than UPGMA.",
        "consistency 87.1% against 86.0%", closer, "RF points", "fused.rf_nj", "fused.rf_upgma",
    )  # fmt: skip
    for view in VIEWS:
        yield claim(
            f"fusion-tree/{view}",
            f"Fused features give a truer tree than the {view} view alone.",
            no_truth, closer, "RF points", "fused.rf_nj", f"{view}.rf_nj",
        )  # fmt: skip
    yield claim(
        "balance-helps",
        "Giving the three views equal variance gives a truer tree than the paper's unit lengths.",
        "our addition", closer, "RF points", "balanced.rf_nj", "fused.rf_nj",
    )  # fmt: skip
    yield claim(
        "image-view-helps",
        "Adding the image view to the other two gives a truer tree.",
        no_truth, closer, "RF points", "fused.rf_nj", "no image.rf_nj",
    )  # fmt: skip
    for view, published in PUBLISHED_ACCURACY.items():
        yield claim(
            f"fusion-accuracy/{view}",
            f"Fused features tell families apart better than the {view} view alone.",
            f"93.69 against {published}", higher, "points", "fused.accuracy", f"{view}.accuracy",
        )  # fmt: skip
    yield claim(
        "reduction-keeps-tree",
        "The label-trained reduction costs the tree less than 2 Robinson–Foulds points.",
        no_truth, Criterion(kind="non-inferior", margin=2, better="lower"), "RF points",
        "reduced.rf_nj", "fused.rf_nj",
    )  # fmt: skip
    yield claim(
        "shorter-branch-is-older",
        "Over 55% of untied sibling pairs have the older sample on the shorter branch.",
        "what its 87.1% is taken to show", Criterion(kind="threshold", margin=55), "%",
        "fused.untied",
    )  # fmt: skip
    yield claim(
        "descent-direction",
        "For most parent and child families, the graph's edge points from parent to child.",
        no_truth, Criterion(kind="threshold", margin=50), "%", "fused.descent",
    )  # fmt: skip
    yield claim(
        "drift-tracks-rate",
        "Families with a higher true edit rate have a higher measured drift.",
        no_truth, Criterion(kind="threshold"), "rank correlation", "fused.drift_correlation",
    )  # fmt: skip
