"""The paper's claims, each with the test that decides it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from cld.error_rates import cer, wer
from cld.reproduce.experiments import DIALECT, FINE_TUNED, TRANSCRIPTS, Arena, arenas
from cld.reproduce.heads import CLASSICAL, CONVEX, MLP, RIVALS
from cld.reproduce.profiles import Config
from icml26.harness import Claim, Criterion, Evidence, Runs, over_items, over_seeds

HIGHER = Criterion(kind="superior", interval="bootstrap")
LOWER = Criterion(kind="superior", interval="bootstrap", better="lower")
LOWER_OVER_FOLDS = Criterion(kind="superior", better="lower")
PUBLISHED_ACCURACY = 97.0
CERTIFIED_RADIUS = 1.0  # percent of the features' spread

OURS = "our question"
# By id: the arms from which validation picks the baseline, their description, the paper's figure.
BASELINES = {
    "whisper": (["whisper"], "Whisper's own detector", "97.2 vs 71.5 (whisper-small)"),
    "restricted": (["whisper-restricted"], "Whisper restricted to the candidate languages", OURS),
    "mlp": ([MLP], "a tuned MLP", "97.4 vs 47.4 at 100 clips a language"),
    "svm-knn": (CLASSICAL, "the best of two SVMs and kNN", "97.2 vs 94.3 (kernel SVM)"),
}
PARTS = {
    "unmasked-pooling": "Masked pooling beats a mean over all frames",
    "six-iterations": "Solving to convergence beats stopping our ADMM after six iterations",
    "one-gate": "Many activation patterns beat a single one",
    "raw-features": "Standardised features with a bias beat the paper's raw ones",
}


def claims(config: Config) -> Iterator[Claim]:
    for arena in arenas(config):
        for name, statement, paper, test, unit, measure in (
            *_accuracy_claims(arena),
            *_other_claims(arena),
        ):
            yield Claim(
                id=f"{name}/{arena.name}",
                statement=statement,
                paper=paper,
                datasets=[arena.dataset.name],
                test=test,
                unit=unit,
                measure=partial(measure, arena),
            )


_Row = tuple[str, str, str, Criterion, str, Callable[[Arena, Runs], Evidence]]


def _accuracy_claims(arena: Arena) -> Iterator[_Row]:
    study = arena.study

    def beats(name: str, statement: str, paper: str, at: int | str, arms: Sequence[str]) -> _Row:
        return name, statement, paper, HIGHER, "points", partial(_accuracy, at, arms)

    available = {*arena.detectors, *RIVALS}
    for name, (arms, rival, paper) in BASELINES.items():
        for size in study.sizes if available.issuperset(arms) else ():
            statement = f"With up to {size} clips a language, the convex head beats {rival}."
            yield beats(f"beats-{name}/{size}", statement, paper, size, arms)
    on_dialect = {
        name: BASELINES[name][:2] for name in ("whisper", "restricted") if arena.is_whisper
    }
    for name, (arms, rival) in (on_dialect | {"heads": (RIVALS, "the best other head")}).items():
        statement = f"On {study.dialect}, which it never heard, the convex head beats {rival}."
        yield beats(f"dialect-beats-{name}", statement, OURS, DIALECT, arms)
    if arena.trains_whisper:
        size = min(study.sizes)
        statement = f"With up to {size} clips a language, the convex head beats fine-tuned Whisper."
        yield beats(
            f"beats-fine-tuned/{size}", statement, "a baseline of the paper", size, [FINE_TUNED]
        )
    for name, statement in PARTS.items() if study.extended else ():
        yield beats(f"beats-{name}", f"{statement}.", OURS, study.main_size, [name])
    size = max(study.sizes)
    yield (
        f"reaches-97/{size}",
        f"With up to {size} clips a language, the convex head is over 97% accurate.",
        "97.2 (whisper-small, 16,000 clips)",
        Criterion(kind="threshold", margin=PUBLISHED_ACCURACY, interval="bootstrap"),
        "%",
        partial(_accuracy, size, []),
    )


def _other_claims(arena: Arena) -> Iterator[_Row]:
    rates = ((wer, "31.7 vs 139.4 (whisper-small)"), (cer, "17.8 vs 73.9 (whisper-small)"))
    for rate, paper in rates if arena.trains_whisper else ():
        name = rate.__name__
        statement = f"Whisper's {name.upper()} falls when the convex head picks its language."
        yield f"lowers-{name}", statement, paper, LOWER, "points", partial(_error_rate, rate)
        statement = f"Its {name.upper()} still falls if no clip counts as more than wholly wrong."
        measure = partial(_error_rate, partial(_capped, rate))
        yield f"lowers-capped-{name}", statement, OURS, LOWER, "points", measure
    yield (
        "certifies",
        f"The paper's certificate proves most test clips right against any change of "
        f"{CERTIFIED_RADIUS:g}% of the features' spread.",
        "a theorem; the radius is our choice",
        Criterion(kind="threshold", margin=50, interval="bootstrap"),
        "%",
        _certified_accuracy,
    )
    statement = "Once compiled, the convex head trains faster than the MLP takes its fixed steps."
    measure = partial(_over_folds, "seconds", MLP)
    yield "trains-faster", statement, "64 s vs 840 s on GPUs", LOWER_OVER_FOLDS, "s", measure
    if arena.study.extended:
        statement = "The Nyström preconditioner cuts the CG steps in an ADMM iteration."
        measure = partial(_over_folds, "cg_steps", "no-preconditioner")
        yield "preconditioner-helps", statement, OURS, LOWER_OVER_FOLDS, "steps", measure


def _accuracy(setting: int | str, rivals: Sequence[str], arena: Arena, runs: Runs) -> Evidence:
    experiment, note = arena.experiment(setting), ""
    if len(rivals) > 1:
        rivals = [runs.best(experiment, rivals, by="validation_accuracy")]
        note = f"Validation chose {rivals[0]}."
    arms = [arena.correct(runs, setting, arm) for arm in (CONVEX, *rivals)]
    pool = arena.pool(runs)
    rows = sorted(set.intersection(*map(set, arms)))
    languages = Counter(pool.clips[row].language for row in rows)
    chance = 100 * max(languages.values()) / len(rows)
    if setting == DIALECT:
        rows = [row for row in rows if pool.clips[row].locale == arena.study.dialect]
        chance = 100 / len(languages)
        note = f"{note} Only this dialect's clips count, so this is its recall.".strip()
    trained = [arm for arm in (CONVEX, *rivals) if arm not in arena.detectors]
    return over_items(
        *([100 * arm[row] for row in rows] for arm in arms),
        groups=pool.column("group")[rows],
        training_runs=min(len(runs.finished(experiment, arm)) for arm in trained),
        chance=chance,
        note=note,
    )


def _error_rate(rate: Callable[[Any], float], arena: Arena, runs: Runs) -> Evidence:
    rows, errors = arena.errors(runs)
    return over_items(
        errors[CONVEX],
        errors["whisper"],
        groups=arena.pool(runs).column("group")[rows],
        training_runs=len(runs.finished(arena.name, TRANSCRIPTS)),
        statistic=rate,
    )


def _capped(rate: Callable[[Any], float], counts: Any) -> float:
    """One clip on which the decoder loops can outweigh all the others."""
    return rate(np.minimum(counts, np.asarray(counts)[:, [1, 1, 3, 3]]))


def _certified_accuracy(arena: Arena, runs: Runs) -> Evidence:
    rows, radii = arena.certified_radii(runs, "paper")
    return over_items(
        100 * (radii > CERTIFIED_RADIUS),
        groups=arena.pool(runs).column("group")[rows],
        training_runs=len(runs.finished(arena.experiment(arena.study.main_size), CONVEX)),
    )


def _over_folds(metric: str, rival: str, arena: Arena, runs: Runs) -> Evidence:
    experiment = arena.experiment(arena.study.main_size)
    return over_seeds(
        runs.scores(experiment, CONVEX, metric), runs.scores(experiment, rival, metric)
    )
