"""The paper's claims, each with its test and margin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Claim, Criterion, Evidence, Runs, over_items
from mecat_bench.datasets import CAPTIONS
from mecat_bench.reproduce.profiles import Config, Source
from mecat_bench.reproduce.stages import datasets_of, tagger_datasets
from mecat_bench.totals import weighted_total

BASELINES = {"fense": "FENSE-style similarity", "cider": "CIDEr", "bleu-1": "BLEU-1"}
ABLATIONS = {
    "similarity-alone": "its similarity alone",
    "discriminability-alone": "its discriminability alone",
    "no-weights": "DATE without token weights",
    "no-fluency": "DATE without the fluency penalty",
}
HIGHER = Criterion(kind="superior", interval="bootstrap")
OURS, NO_FIGURE = "our question", "claimed; no figure at hand"
FENSE_AGREEMENT = {"audiocaps": "FENSE itself: 85.3", "clotho": "FENSE itself: 75.7"}


def details(runs: Runs, experiment: str, variant: str) -> Mapping[str, Any]:
    return runs.finished(experiment, variant)[0].details


def gap(rows: NDArray[Any]) -> float:
    return float(np.mean(rows[:, 0] - rows[:, 1]))


def d_prime(rows: NDArray[Any]) -> float:
    """The gap over the pooled spread, which no rescaling of a metric can change."""
    return gap(rows) / float(np.sqrt(rows.var(axis=0).mean()) + 1e-12)


def total(rows: NDArray[Any]) -> float:
    """The benchmark's total from rows of (sums, counts, weights), each of shape (groups,)."""
    with np.errstate(invalid="ignore"):  # a draw can miss a small group
        return float(weighted_total(rows[:, 0].sum(axis=0) / rows[:, 1].sum(axis=0), rows[0, 2]))


def balanced_accuracy(rows: NDArray[Any]) -> float:
    """Of rows of (flagged, has an error)."""
    flagged, errors = rows.T
    return float(50 * (flagged[errors].mean() + (~flagged[~errors]).mean()))


def claims(config: Config) -> Iterator[Claim]:
    for name, source in config.corpora.items():
        yield from _separation(name, source)
    for name, source in config.judgements.items():
        yield from _agreement(name, source)
    yield Claim(
        id="detects-disfluency",
        statement="Our detector's balanced accuracy on people's fluency labels is over 75%.",
        paper=OURS,
        datasets=[config.fluency_data],
        test=Criterion(kind="threshold", margin=75, interval="bootstrap"),
        unit="%",
        measure=_detection,
    )
    yield Claim(
        id="published-totals",
        statement="Each of eleven published totals follows from its columns, to within rounding.",
        paper="totals to one decimal",
        datasets=[],
        test=Criterion(kind="threshold", margin=0.1, interval="bootstrap", better="lower"),
        unit="points",
        measure=_published,
    )
    yield from _captioners(config)


def _separation(corpus: str, source: Source) -> Iterator[Claim]:
    def measure(runs: Runs, worse: str, rival: str, statistic: Callable[[Any], float]) -> Evidence:
        found = details(runs, "separation", corpus)
        arms = [
            np.column_stack([found["scores"][system][metric] for system in ("detailed", worse)])
            for metric in ("date", rival)
        ]
        return over_items(*arms, groups=found["groups"], training_runs=0, statistic=statistic)

    def claim(name: str, worse: str, rival: str) -> Claim:
        in_points = name == "wider"
        how = "by more points" if in_points else "by more standard deviations (d′)"
        return Claim(
            id=f"{name}/{worse}/{rival}/{corpus}",
            statement=f"On {corpus}, DATE parts detailed from {worse} captions {how} "
            f"than {(BASELINES | ABLATIONS)[rival]} does.",
            paper=NO_FIGURE if rival in BASELINES else OURS,
            datasets=[source.dataset],
            test=HIGHER,
            unit="points" if in_points else "d′",
            measure=partial(
                measure, worse=worse, rival=rival, statistic=gap if in_points else d_prime
            ),
            model_labelled=source.dataset == CAPTIONS.name,
        )

    for worse in ("generic", "wrong"):
        yield claim("wider", worse, "fense")  # the one baseline on DATE's own scale
        yield from (claim("clearer", worse, rival) for rival in BASELINES)
    yield from (claim("clearer", "generic", rival) for rival in ABLATIONS if rival != "no-fluency")


def _agreement(corpus: str, source: Source) -> Iterator[Claim]:
    def measure(runs: Runs, rival: str) -> Evidence:
        found = [run.details for run in runs.finished("agreement", corpus)]
        arms = [
            np.mean([each["points"][metric] for each in found], axis=0)
            for metric in ("date", rival)
        ]
        return over_items(*arms, groups=found[0]["groups"], training_runs=len(found), chance=50)

    for rival, words in (BASELINES | ABLATIONS).items():
        yield Claim(
            id=f"agrees/{rival}/{corpus}",
            statement=f"On FENSE's {corpus} pairs, DATE agrees with people more than {words}.",
            paper=FENSE_AGREEMENT.get(corpus, OURS) if rival == "fense" else OURS,
            datasets=[source.dataset],
            test=HIGHER,
            unit="points",
            measure=partial(measure, rival=rival),
        )


def _detection(runs: Runs) -> Evidence:
    found = [run.details for run in runs.finished("fluency", "detector")]
    rows = np.concatenate([np.column_stack([each["flagged"], each["errors"]]) for each in found])
    groups = found[0]["captions"] * len(found)
    return over_items(
        rows, groups=groups, training_runs=len(found), statistic=balanced_accuracy, chance=50
    )


def _published(runs: Runs) -> Evidence:
    errors = details(runs, "published", "totals")["errors"]
    note = "The largest error. Two caption totals that the authors later corrected are left out."
    return over_items(
        errors, groups=range(len(errors)), training_runs=0, statistic=np.max, note=note
    )


def _captioners(config: Config) -> Iterator[Claim]:
    datasets = [
        *datasets_of(config.clips, config.captions, config.questions),
        *tagger_datasets(config),
    ]
    claim = partial(
        Claim,
        paper=OURS,
        datasets=[each.name for each in datasets],
        unit="points",
        model_labelled=True,
    )

    def measure(runs: Runs, arms: Sequence[str]) -> Evidence:
        named = (arm.split("/") for arm in arms)
        rows = [details(runs, "captioner", unit)["rows"][system] for unit, system in named]
        return over_items(*rows, groups=range(len(rows[0])), training_runs=1, statistic=total)

    comparisons = {
        "beats-whisper/captions": (
            "The pipeline's captions score higher than Whisper's transcripts.",
            ("pipeline/captions", "whisper/captions"),
        ),
        "beats-whisper/answers": (
            "The pipeline's answers score higher than Whisper's transcripts.",
            ("pipeline/answers", "whisper/answers"),
        ),
        "fits-its-clip": (
            "The pipeline's captions score higher on their own clips than on others.",
            ("pipeline/captions", "pipeline/swapped"),
        ),
        "experts-help": (
            "The speech, music and acoustics experts give better captions than the tags alone.",
            ("pipeline/unfiltered", "tags-alone/unfiltered"),
        ),
        "reasoning-helps": (
            "Reasoning before writing gives better captions.",
            ("pipeline/unfiltered", "no-reasoning/unfiltered"),
        ),
        "filters-help": (
            "A draft that the filters keep is better than the first draft.",
            ("pipeline/captions", "pipeline/unfiltered"),
        ),
    }
    for name, (statement, arms) in comparisons.items():
        yield claim(id=name, statement=statement, test=HIGHER, measure=partial(measure, arms=arms))
    yield claim(
        id="finds-domains",
        statement="The tagger beats chance on whether a clip has speech, music and events.",
        test=Criterion(kind="threshold", margin=50, interval="bootstrap"),
        unit="%",
        measure=_domains,
    )


def _domains(runs: Runs) -> Evidence:
    pairs = details(runs, "captioner", "pipeline")["domains"]
    right = [100 * np.mean([a == b for a, b in zip(*pair, strict=True)]) for pair in pairs]
    return over_items(right, groups=range(len(right)), training_runs=1, chance=50)
