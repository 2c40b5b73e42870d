"""The claims. Their kinds and margins were fixed before a test edit was scored."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from icml26.data.common import MUSDB
from icml26.harness import Claim, Criterion, Evidence, Runs, over_items
from polyphonia.reproduce import stages
from polyphonia.reproduce.datasets import PROMPTS
from polyphonia.reproduce.profiles import Config
from polyphonia.reproduce.stages import BASELINES, OURS, UNEDITED
from polyphonia.reproduce.swaps import ALIGNMENT, BACKGROUND, BALANCED, ERROR, MELODY, balance
from polyphonia.reproduce.testing import BALANCE, CHANCE, LEAK

OUR_QUESTION = "our question"
MEASURES: dict[str, tuple[Literal["higher", "lower"], str]] = {
    ALIGNMENT: ("higher", "points"),
    MELODY: ("higher", "r"),
    BACKGROUND: ("lower", "dB"),
    ERROR: ("lower", "dB"),
    BALANCE: ("higher", "points"),
    LEAK: ("lower", "%"),
    "cqt1_pcc": ("higher", "r"),
    "lpaps": ("lower", "LPAPS"),
}
TITLES = {
    "sdedit": "SDEdit",
    "ddim": "DDIM inversion",
    "ddpm": "DDPM-friendly inversion",
    "remix": "separate–edit–remix",
}
PUBLISHED = {
    ALIGNMENT: ("CLAP 0.437", {"sdedit": 0.119, "ddim": 0.353, "ddpm": 0.351}),
    MELODY: ("CQT1-PCC 0.547", {"sdedit": 0.090, "ddim": 0.253, "ddpm": 0.274}),
    BACKGROUND: ("LPAPS 4.096", {"sdedit": 6.907, "ddim": 5.586, "ddpm": 5.490}),
}
PHRASES = {
    ALIGNMENT: "sounds more like the new instrument",
    MELODY: "keeps more of the melody",
    BACKGROUND: "changes the other parts less",
}


def _values(runs: Runs, experiment: str, arm: str, measure: str) -> NDArray[np.float64]:
    """Each item's mean over seeds."""
    if measure == BALANCE:
        return np.stack([_values(runs, experiment, arm, each) for each in BALANCED], 1)
    return np.mean([run.details["columns"][measure] for run in runs.finished(experiment, arm)], 0)


def _compare(experiment: str, arms: Sequence[str], measure: str, runs: Runs) -> Evidence:
    finished, rendered = runs.finished(experiment, arms[0]), experiment != MUSDB.name
    has_chance = measure == ALIGNMENT and rendered
    statistic: Any = balance if measure == BALANCE else np.mean
    return over_items(
        *(_values(runs, experiment, arm, measure) for arm in arms),
        groups=finished[0].details["pieces"],
        training_runs=len(finished) * rendered,
        statistic=statistic,
        chance=runs.mean(experiment, UNEDITED, CHANCE) if has_chance else None,
    )


def _claim(
    key: str,
    statement: str,
    paper: str,
    data: str,
    measure: str,
    arms: Sequence[str] | Callable[[Runs], Evidence],
    kind: Literal["superior", "non-inferior", "threshold"] = "superior",
    margin: float = 0,
) -> Claim:
    better, unit = MEASURES[measure]
    better = "higher" if kind == "threshold" else better
    test = Criterion(kind=kind, better=better, margin=margin, interval="bootstrap")
    evidence = arms if callable(arms) else partial(_compare, data, arms, measure)
    datasets = [data, PROMPTS.name] if data == MUSDB.name else [data]
    unit = "CLAP" if (data, measure) == (MUSDB.name, ALIGNMENT) else unit
    return Claim(f"{key}/{data}", statement, paper, datasets, test, unit, evidence)


def _rivals(data: str, columns: Sequence[str]) -> Iterator[Claim]:
    for rival in BASELINES:
        for (measure, (ours, theirs)), column in zip(PUBLISHED.items(), columns, strict=True):
            statement = f"Polyphonia's edit {PHRASES[measure]} than that of {TITLES[rival]}."
            paper = f"{ours} against {theirs[rival]:.3f}" if rival in theirs else "its ablation"
            yield _claim(f"{measure}-vs-{rival}", statement, paper, data, column, (OURS, rival))


def claims(config: Config) -> Iterator[Claim]:
    def against_best(data: str, runs: Runs) -> Evidence:
        return _compare(data, (OURS, stages.best_baseline(config, runs)), BALANCE, runs)

    for data in config.tested:
        statement = "The edit sounds more like the new instrument than the mix did."
        yield _claim("edit-works", statement, OUR_QUESTION, data, ALIGNMENT, (OURS, UNEDITED))
        statement = "The edit's spectrogram is nearer to the right answer than the mix's was."
        yield _claim("nears-the-answer", statement, OUR_QUESTION, data, ERROR, (OURS, UNEDITED))
        yield from _rivals(data, BALANCED)
        statement = "It balances the three measures better than the best baseline on validation."
        paper = "ASB 0.910 against 0.534"
        yield _claim("best-balance", statement, paper, data, BALANCE, partial(against_best, data))
        statement = "An estimated prior costs under 5 points of balance against the true stems."
        paper, arms = "weaker separators cost little", (OURS, stages.ORACLE)
        yield _claim("estimate-suffices", statement, paper, data, BALANCE, arms, "non-inferior", 5)
    statement = "With the paper's own settings, the edit sounds more like the new instrument."
    arms = stages.PUBLISHED, UNEDITED
    yield _claim("works-as-published", statement, OUR_QUESTION, config.chorales, ALIGNMENT, arms)
    yield from _ablations(config.chorales)
    if config.benchmark:
        yield from _rivals(MUSDB.name, (ALIGNMENT, "cqt1_pcc", "lpaps"))


def _ablations(data: str) -> Iterator[Claim]:
    statement = "Over a quarter of plain attention to the new instrument lies on other stems."
    paper = "shown as attention maps"
    yield _claim("attention-leaks", statement, paper, data, LEAK, [stages.PLAIN], "threshold", 25)
    for key, measure, arm, statement in (
        ("calibration-leaks-less", LEAK, stages.PLAIN, "Calibrated attention leaks less."),
        ("modulation-aligns", ALIGNMENT, stages.UNMODULATED, "Modulation raises the alignment."),
        (
            "interpolation-keeps-melody",
            MELODY,
            stages.UNINTERPOLATED,
            "Interpolation keeps melody.",
        ),
        (
            "interpolation-keeps-background",
            BACKGROUND,
            stages.UNINTERPOLATED,
            "Interpolation keeps the other parts.",
        ),
        ("calibration-helps", BALANCE, stages.PLAIN, "The two together improve the balance."),
        (
            "before-softmax",
            BALANCE,
            stages.POST_SOFTMAX,
            "Mixing logits beats mixing after softmax.",
        ),
        ("prior-beats-loudness", BALANCE, stages.LOUDNESS, "The prior beats a loudness mask."),
    ):
        yield _claim(key, statement, "its ablation", data, measure, (OURS, arm))
