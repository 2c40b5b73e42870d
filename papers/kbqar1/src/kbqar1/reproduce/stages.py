"""Which units run, and in what order."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from icml26.harness import Context, Outcome, Runs, Unit
from icml26.hub import versions
from kbqar1.reproduce import experiments
from kbqar1.reproduce.experiments import MODEL_FOLDER, Job
from kbqar1.reproduce.profiles import Config, Suite
from kbqar1.reproduce.suites import datasets_of

GRAPHS, START, METHOD = "graphs", "before training", "kbqar1"
SFT, LONGER_SFT, PLAIN_SFT, SINGLE_SFT = "SFT", "longer SFT", "plain SFT", "single-turn SFT"
SINGLE_TURN = ("rules.single_turn=true",)

Maker = Callable[..., Unit]


def _makers(config: Config, runs: Runs) -> Iterator[tuple[Suite, Maker]]:
    """For each suite and seed, a function that declares a unit of it."""

    def maker(name: str, suite: Suite, seed: int) -> Maker:
        gate = suite.recipe.rules.gate
        models = versions(filter(None, (suite.base, suite.teacher, gate.encoder if gate else None)))

        def unit(
            variant: str, work: Callable[[Job, Context], Outcome], *needs: str, **job: Any
        ) -> Unit:
            earlier = [runs.get(name, need, seed) for need in needs]
            settings = Job(suite=suite, **job)
            return Unit(
                name,
                variant,
                seed,
                work,
                settings,
                datasets_of(suite.parts),
                earlier,
                models=models,
            )

        return unit

    for name, suite in config.suites.items():
        for seed in range(config.seeds):
            yield suite, maker(name, suite, seed)


def loading(config: Config, runs: Runs) -> Iterator[Unit]:
    for _, unit in _makers(config, runs):
        yield unit(GRAPHS, experiments.load_graphs)


def priming(config: Config, runs: Runs) -> Iterator[Unit]:
    for _, unit in _makers(config, runs):
        yield unit(START, experiments.prime, GRAPHS)


def imitation(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite, unit in _makers(config, runs):
        work, needs = experiments.imitate_teacher, (GRAPHS, START)
        yield unit(LONGER_SFT, work, *needs, changes=[f"sft.epochs={2 * suite.recipe.sft.epochs}"])
        yield unit(SFT, work, *needs)
        yield unit(PLAIN_SFT, work, *needs, referenced=False)
        yield unit(SINGLE_SFT, work, *needs, changes=SINGLE_TURN)


def reinforcement(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite, unit in _makers(config, runs):
        for arm, start, changes in (
            ("RL alone", START, [f"grpo.steps={2 * suite.recipe.grpo.steps}"]),
            (METHOD, SFT, ()),
            ("no gate", SFT, ["rules.gate=null"]),
            ("plain rejection", PLAIN_SFT, ()),
            ("no format reward", SFT, ["grpo.format_weight=0"]),
            ("single turn", SINGLE_SFT, SINGLE_TURN),
        ):
            yield unit(arm, experiments.reinforce_policy, GRAPHS, start, changes=changes)


def policies(runs: Runs) -> dict[str, Path]:
    """Each suite's first policy, under the suite's name."""
    firsts = (run for run in runs if (run.unit.variant, run.unit.seed) == (METHOD, 0))
    return {run.unit.experiment: run.folder / MODEL_FOLDER for run in firsts if run.status == "ok"}
