"""The claims, each with its test and margin."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Claim, Criterion, Evidence, Runs, over_items, over_seeds
from xpert.activation import Activation, commonness, top
from xpert.curves import tokens_to_reach
from xpert.reproduce.profiles import Config, Suite
from xpert.reproduce.stages import MAIN_ARMS, MASKING, METHOD, PROFILE, TASK_DATA, datasets_of

SHUFFLES = 50
MORE, LESS = Criterion(kind="superior"), Criterion(kind="superior", better="lower")
MORE_OVER_ITEMS = Criterion(kind="superior", interval="bootstrap")
RIVALS = {
    "random": "random initialisation at the same scale",
    "random experts": "starting from random experts",
    "least common": "starting from the least common experts",
    "no decomposition": "the same experts without the Tucker decomposition",
    "distillation": "distillation from the source, on part of the text",
}
ACCURACIES = {"random": "53.93 against 51.94, at 270M", "distillation": "53.93 against 52.93"}


def activation_of(runs: Runs, name: str) -> Activation:
    return Activation.model_validate(runs.finished(name, PROFILE)[0].details)


def _least_share(halves: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """By layer, the second half's mean min_d f of the experts that the first half chooses."""
    chosen = top(commonness(halves[0]), count)
    return 100 * np.take_along_axis(halves[1].min(axis=0), chosen, axis=1).mean(axis=1)


def _common(name: str, runs: Runs) -> Evidence:
    """Shuffling renames the experts in each domain, which keeps how unevenly it uses them."""
    activation, rng = activation_of(runs, name), np.random.default_rng(0)
    halves, shuffled = activation.halves, []
    for _ in range(SHUFFLES):
        renamed = rng.random(halves.shape[1:]).argsort(axis=2)[None]
        shuffled.append(_least_share(np.take_along_axis(halves, renamed, 3), activation.active))
    return over_items(
        _least_share(halves, activation.active),
        np.mean(shuffled, axis=0),
        groups=activation.layers,
        training_runs=0,
        note="The interval resamples layers.",
    )


def _masking(name: str, domain: int, runs: Runs) -> Evidence:
    losses = {k: np.array(v[domain]) for k, v in runs.finished(name, MASKING)[0].details.items()}
    return over_items(
        losses["common"] - losses["none"],
        losses["random"] - losses["none"],
        groups=np.arange(len(losses["none"])),
        training_runs=0,
    )


def _final(experiment: str, rival: str, metric: str, runs: Runs) -> Evidence:
    arms = [runs.scores(experiment, arm, metric) for arm in (METHOD, rival)]
    key = f"{metric} by chance"
    chance = runs.mean(experiment, METHOD, key) if metric in ("topic", "dialogue") else None
    return over_seeds(*arms, chance=chance)


def _tokens(experiment: str, rival: str, runs: Runs) -> Evidence:
    """The target is the higher of the two losses half-way, before the rate begins to fall."""
    curves = [
        {run.unit.seed: run.details["curve"] for run in runs.finished(experiment, arm)}
        for arm in (METHOD, rival)
    ]
    targets = {
        s: max(arm[s][len(arm[s]) // 2][1] for arm in curves)
        for s in curves[0].keys() & curves[1].keys()
    }
    return over_seeds(
        *(
            {s: (tokens_to_reach(arm[s], target) or 0) / 1000 for s, target in targets.items()}
            for arm in curves
        )
    )


def _suite_claims(config: Config, name: str, suite: Suite) -> Iterator[Claim]:
    def claim(
        key: str,
        statement: str,
        paper: str,
        test: Criterion,
        unit: str,
        measure: Callable[[Runs], Evidence],
        tasks: bool = False,
    ) -> Claim:
        data = [each.name for each in (*datasets_of(suite), *(TASK_DATA if tasks else ()))]
        return Claim(f"{name}/{key}".replace(" ", "-"), statement, paper, data, test, unit, measure)

    yield claim(
        "common",
        "In the domain that uses them least, the common experts get more of the tokens than with "
        "shuffled routing.",
        "some experts are often chosen in every domain",
        MORE_OVER_ITEMS,
        "points",
        partial(_common, name),
    )
    for at, domain in enumerate(suite.domains if suite.masked_windows else ()):
        yield claim(
            f"masking/{domain}",
            f"Masking each layer's {config.masked_experts} most common experts raises the loss on "
            f"{domain} text more than masking random ones.",
            "our own test",
            MORE_OVER_ITEMS,
            "nats",
            partial(_masking, name, at),
        )
    for size in suite.sizes:
        experiment = f"{name}, {size}"
        for rival in suite.rivals:
            paper = "no figure found" if rival in ACCURACIES else "our own control"
            yield claim(
                f"{size}/loss/{rival}",
                f"The {size} target ends at a lower held-out loss than with {RIVALS[rival]}.",
                paper,
                LESS,
                "nats",
                partial(_final, experiment, rival, "loss"),
            )
            yield claim(
                f"{size}/tokens/{rival}",
                f"The {size} target reaches a loss in fewer tokens than with {RIVALS[rival]}.",
                paper,
                LESS,
                "thousand tokens",
                partial(_tokens, experiment, rival),
            )
    tasks = (("topic", "topic accuracy"), ("dialogue", "ROUGE-L of its supportive replies"))
    for metric, words in tasks if suite.tasks else ():
        for rival in (arm for arm in suite.rivals if arm in MAIN_ARMS):
            yield claim(
                f"{metric}/{rival}",
                f"After fine-tuning, the {words} is higher than with {RIVALS[rival]}.",
                ACCURACIES[rival] if metric == "topic" else "no baseline's figure found",
                MORE,
                "points",
                partial(_final, f"{name}, tasks", rival, metric),
                tasks=True,
            )


def claims(config: Config) -> Iterator[Claim]:
    for name, suite in config.suites.items():
        yield from _suite_claims(config, name, suite)
