"""The claims, each with its test and margin."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dualreform.reproduce.outcomes import UNTAUGHT, Outcomes
from dualreform.reproduce.profiles import Config, Suite
from dualreform.reproduce.stages import FIRST
from dualreform.reproduce.suites import DATA
from icml26.harness import Claim, Criterion, Evidence, Runs, over_items

BETTER = Criterion(kind="superior", interval="bootstrap")
GOLD_SHARE, GAIN_SHARE = 96.9, 75.0
WIDEST_SHARE = 999  # a share of a gain near zero has no bound
RIVALS = {
    "raw query": "the raw query",
    "history": "the best way to concatenate the history",
    "prompted": "a prompted rewriter",
    "HyDE": "a query with a guessed answer (HyDE)",
    "before training": "the rewriter from which it started",
    FIRST: "its own first round",
    "no refinement": "the same training with unrefined responses",
    "untrained refinement": "the same training with responses refined by an untrained model",
    "no expansions": "the same training with no expansions among its candidates",
    "no DPO": "the same training with SFT alone",
}
SHARES = (
    ("score", "the MRR", GOLD_SHARE, "96.9–99.1%"),
    ("gain", "the gain in MRR", GAIN_SHARE, "our own test"),
)
REFINERS = {"raw": "raw responses", "untrained": "an untrained model's refinement"}
PUBLISHED = {"raw query": "MRR 28.4 against 2.1 on TopiOCQA with BM25"}


def _beats(rival: str, found: Outcomes) -> Evidence:
    form = found.variant(rival)
    return over_items(
        found.mrr("dualreform"),
        found.mrr(rival),
        groups=found.groups("test"),
        training_runs=found.seeds,
        note="" if form == rival else f"Chosen on validation: {form}.",
    )


def _share(rows: NDArray[Any]) -> float:
    ours, gold = rows.mean(axis=0)
    return float(np.clip(100 * ours / (gold or 1e-9), -WIDEST_SHARE, WIDEST_SHARE))


def _share_of_gold(of_gain: bool, found: Outcomes) -> Evidence:
    ours, gold, start = map(found.mrr, ("dualreform", "gold", "before training"))
    judge = partial(over_items, groups=found.groups("test"), training_runs=found.seeds)
    rows = np.stack([ours, gold], axis=1) - of_gain * start[:, None]
    note = (
        f"MRR {ours.mean():.1f}; {gold.mean():.1f} with gold; {start.mean():.1f} before training."
    )
    evidence = judge(rows, statistic=_share, note=note)
    if judge(gold - start).effect.low <= 0:  # then a rewriter that learnt nothing would pass
        return replace(evidence, flaw="Training with gold shows no clear gain.")
    return evidence


def _more_accurate(than_untrained: bool, found: Outcomes) -> Evidence:
    rounds = found.accuracy_by_round()
    return over_items(
        rounds[-1],
        found.untrained_accuracy() if than_untrained else rounds[0],
        groups=found.groups("train"),
        training_runs=found.seeds,
        note=f"By round: {', '.join(f'{share:.1f}' for share in rounds.mean(axis=1))}.",
    )


def _suite_claims(name: str, suite: Suite) -> Iterator[Claim]:
    def claim(
        key: str,
        statement: str,
        paper: str,
        test: Criterion,
        unit: str,
        measure: Callable[[Outcomes], Evidence],
    ) -> Claim:
        def of_runs(runs: Runs) -> Evidence:
            return measure(Outcomes(runs, name))

        label = " (Stress test: we cut the training responses short.)" if suite.elliptical else ""
        datasets = [dataset.name for dataset in DATA[suite.setup.source]]
        key = f"{name}/{key}".replace(" ", "-").lower()
        return Claim(key, statement + label, paper, datasets, test, unit, of_runs)

    for rival in (*UNTAUGHT, FIRST, *suite.ablations):
        kind = "mrr" if rival in UNTAUGHT else "ablation"
        statement = f"DualReform's MRR is higher than that of {RIVALS[rival]}."
        published = PUBLISHED.get(rival, "no figure found")
        yield claim(
            f"{kind}/{rival}", statement, published, BETTER, "points", partial(_beats, rival)
        )
    for key, what, margin, published in SHARES if suite.controls else ():
        yield claim(
            f"share of gold/{key}",
            f"It reaches over {margin:g}% of {what} of the same training with gold references.",
            published,
            Criterion(kind="threshold", margin=margin, interval="bootstrap"),
            "%",
            partial(_share_of_gold, key == "gain"),
        )
    for key in REFINERS if suite.controls else ("raw",):
        rival = REFINERS[key]
        yield claim(
            f"references/{key}",
            f"The last round's pseudo references hold a gold passage more often than with {rival}.",
            "no figure found",
            BETTER,
            "points",
            partial(_more_accurate, key == "untrained"),
        )


def claims(config: Config) -> Iterator[Claim]:
    for name, suite in config.suites.items():
        yield from _suite_claims(name, suite)
