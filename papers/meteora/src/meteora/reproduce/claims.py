"""The claims, each with the test and the margin that were fixed before the first run."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_items
from icml26.pinned import MINIATURE
from meteora.datasets import LICENCES
from meteora.evaluation import poisoning
from meteora.evaluation.baselines import BASELINES, PRECISION, RECALL, SIZE, Curves
from meteora.reproduce.outcomes import Outcomes
from meteora.reproduce.profiles import Config, Suite

HIGHER = Criterion(kind="superior", interval="bootstrap")
LOWER = Criterion(kind="superior", interval="bootstrap", better="lower")
WITHIN_THREE = Criterion(kind="non-inferior", margin=3, interval="bootstrap")
ABOVE_ONE = Criterion(kind="threshold", margin=1, interval="bootstrap")
PUBLISHED = {
    "recall": {"bi-encoder": "93% against 81%", "cross-encoder": "93% against 80%"},
    "precision": {"bi-encoder": "23% against 19%", "cross-encoder": "23% against 18%"},
}

Rows = NDArray[np.bool_] | bool


def _mean_of_parts(
    found: Outcomes, method: NDArray[Any], baseline: NDArray[Any], rows: Rows
) -> Evidence:
    """The difference in percentage points, with each benchmark counting once, as in the paper."""
    chosen = np.broadcast_to(rows, len(method))
    if not chosen.any():
        raise NotRun("no test question is of this kind")
    parts = np.unique(found.parts, return_inverse=True)[1]

    def statistic(table: NDArray[Any]) -> float:
        return 100 * fmean(table[table[:, 0] == part, 1].mean() for part in np.unique(table[:, 0]))

    return over_items(
        *(np.column_stack([parts, arm])[chosen] for arm in (method, baseline)),
        groups=found.labels("documents")[chosen],
        training_runs=found.seeds("selection"),
        statistic=statistic,
    )


def _against_ranker(
    baseline: str, arm: str, column: int, found: Outcomes, unseen: bool = False
) -> Evidence:
    rows = ~found.labels("seen") if unseen else True
    matched = found.at_equal_size(baseline, arm, rows)
    return _mean_of_parts(found, found.scores(arm)[:, column], matched[:, column], rows)


def _against_ablation(arm: str, column: int, found: Outcomes) -> Evidence:
    return _mean_of_parts(
        found, found.scores("meteora")[:, column], found.scores(arm)[:, column], True
    )


def _hit_rate(unseen: bool, found: Outcomes) -> Evidence:
    tuned, untuned = (found.rows("selection", "hit_rates", a) for a in ("meteora", "without DPO"))
    return _mean_of_parts(found, tuned, untuned, ~found.labels("seen") if unseen else True)


def _evidence_ratio(found: Outcomes) -> Evidence:
    own, curves = found.scores("meteora"), found.curves("cross-encoder").scores

    def ratio(rows: NDArray[np.intp]) -> float:
        """The geometric mean over the parts."""
        ratios = []
        for part in np.unique(found.parts[rows]):
            chosen = rows[found.parts[rows] == part]
            needed = Curves(curves[chosen]).matching(RECALL, own[chosen, RECALL].mean())
            ratios.append(needed[:, SIZE].sum() / max(own[chosen, SIZE].sum(), 1))
        return float(np.prod(ratios) ** (1 / len(ratios)))

    groups, seeds = found.labels("documents"), found.seeds("selection")
    return over_items(np.arange(len(own)), groups=groups, training_runs=seeds, statistic=ratio)


def _defence(
    attack: str, rival: str, metric: Literal["f1", "false_flags"], found: Outcomes
) -> Evidence:
    own, other = (found.rows("poisoning", "counts", attack, guard) for guard in ("verifier", rival))

    def statistic(counts: poisoning.Counts) -> float:
        return 100 * poisoning.defence_scores(counts)[metric]

    flag_all = own[:, [poisoning.SELECTED] * 2 + [poisoning.POISON_SELECTED] * 2]
    return over_items(
        own,
        other,
        groups=found.rows("poisoning", "documents"),
        training_runs=found.seeds("poisoning"),
        statistic=statistic,
        chance=statistic(flag_all) if metric == "f1" else None,
        note="Chance is flagging everything." if metric == "f1" else "",
    )


def _accuracy(found: Outcomes) -> Evidence:
    own, reranked, unaided = (
        100.0 * found.rows("answers", "marks", arm)
        for arm in ("meteora", "cross-encoder", "no evidence")
    )
    return over_items(
        own,
        reranked,
        groups=found.rows("answers", "documents"),
        training_runs=found.seeds("answers"),
        chance=float(unaided.mean()),
        note="Chance is the same model with no evidence.",
    )


def _suite_claims(name: str, suite: Suite) -> Iterator[Claim]:
    datasets = sorted({part.dataset for part in suite.parts.values()})

    def claim(
        key: str,
        statement: str,
        paper: str,
        measure: Callable[[Outcomes], Evidence],
        test: Criterion = HIGHER,
        unit: str = "points",
    ) -> Claim:
        return Claim(
            id=f"{name}/{key}",
            statement=statement,
            paper=paper,
            datasets=datasets,
            test=test,
            unit=unit,
            measure=lambda runs: measure(Outcomes(runs, name)),
            model_labelled=LICENCES.name in datasets,
        )

    for metric, column, arm, subject in (
        ("recall", RECALL, "meteora", "METEORA"),
        ("precision", PRECISION, "without expansion", "METEORA without expansion"),
    ):
        for baseline in BASELINES:
            yield claim(
                f"{metric}/{baseline}",
                f"At equal evidence size, {subject} has higher {metric} than {baseline} ranking.",
                PUBLISHED[metric].get(baseline, "our baseline"),
                partial(_against_ranker, baseline, arm, column),
            )
    yield claim(
        "recall/unseen-questions",
        "Its recall beats the cross-encoder's on questions that tuning never saw.",
        "our question",
        partial(_against_ranker, "cross-encoder", "meteora", RECALL, unseen=True),
    )
    yield claim(
        "less-evidence",
        "The cross-encoder needs more chunks than METEORA for the same recall.",
        "much less evidence for equal recall",
        _evidence_ratio,
        ABOVE_ONE,
        "×",
    )
    if suite.answered:
        yield claim(
            "answers",
            "Answers from its evidence are right more often than from the cross-encoder's.",
            "72.8% against RankRAG's 54.3%",
            _accuracy,
        )
    for attack, poison, paper in (
        ("written", "a language model's wrong passages", "F1 44 against 10"),
        ("negated", "negated copies of the evidence", "our attack"),
    ):
        yield claim(
            f"poisoning/{attack}",
            f"The verifier finds {poison} with a higher F1 than the perplexity filter.",
            paper,
            partial(_defence, attack, "perplexity", "f1"),
        )
    yield claim(
        "poisoning/false-flags",
        "On clean queries it flags fewer chunks than even the uncapped perplexity filter.",
        "not reported",
        partial(_defence, "clean", "uncapped perplexity", "false_flags"),
        LOWER,
    )
    for key, questions, unseen in (("all", "", False), ("unseen", ", on unseen questions", True)):
        yield claim(
            f"dpo/finds-gold/{key}",
            f"After DPO, more of the rationales are paired with gold evidence{questions}.",
            "what DPO is trained for",
            partial(_hit_rate, unseen),
        )
    for key, statement, paper, arm, column, test in (
        ("dpo/recall", "DPO raises recall.", "93% against 88%", "without DPO", RECALL, HIGHER),
        (
            "expansion/recall",
            "Expansion raises recall.",
            "93% against 89%",
            "without expansion",
            RECALL,
            HIGHER,
        ),
        (
            "verifier/precision",
            "The verifier raises precision.",
            "19% against 17%",
            "without verifier",
            PRECISION,
            HIGHER,
        ),
        (
            "verifier/recall",
            "The verifier costs under 3 points of recall.",
            "93% against 94%",
            "without verifier",
            RECALL,
            WITHIN_THREE,
        ),
    ):
        yield claim(key, statement, paper, partial(_against_ablation, arm, column), test)


def _human_study(runs: Runs) -> Evidence:
    raise NotRun("It needs people to rate the explanations; `meteora ask --html` writes the pages.")


def claims(config: Config) -> Iterator[Claim]:
    for name, suite in config.suites.items():
        yield from _suite_claims(name, suite)
    if config.method.models.generator != MINIATURE:  # a smoke run lists only what it can measure
        yield Claim(
            id="human-study",
            statement="People can tell from the rationales why each passage was chosen.",
            paper="a study with human raters",
            datasets=[next(iter(suite.parts.values())).dataset],
            test=HIGHER,
            unit="rating",
            measure=_human_study,
        )
