"""Which units run, and in what order. Suites with one setup share the units that they can."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dualreform.reproduce import experiments
from dualreform.reproduce.experiments import MODEL_FOLDER, Job
from dualreform.reproduce.profiles import OMISSIONS, REFINEMENTS, Config, Suite
from dualreform.reproduce.suites import DATA
from icml26.harness import Context, Outcome, Runs, Unit
from icml26.hub import versions

INDEX, PREPARED, CANDIDATES, BASELINES = "index", "warm-up", "candidates", "baselines"
UNTRAINED, FIRST, REWRITES = "untrained references", "one round", "rewrites alone"

Maker = Callable[..., Unit]


def _makers(config: Config, runs: Runs) -> Iterator[tuple[Suite, Maker]]:
    """For each suite and seed, a function that declares a unit of it."""

    def maker(name: str, suite: Suite, seed: int) -> Maker:
        setup = suite.setup
        named = {setup.base, setup.generator, setup.expander, setup.baseline, setup.encoder}
        models = versions(filter(None, named))

        def unit(
            variant: str, work: Callable[[Job, Context], Outcome], *needs: str, **job: Any
        ) -> Unit:
            first = [] if variant == INDEX else [runs.get(name, INDEX, seed)]
            earlier, data = (
                first + [runs.get(name, need, seed) for need in needs],
                DATA[setup.source],
            )
            settings = Job(setup=setup, **job)
            return Unit(name, variant, seed, work, settings, data, earlier, models=models)

        return unit

    for name, suite in config.suites.items():
        for seed in range(config.seeds):
            yield suite, maker(name, suite, seed)


def indexing(config: Config, runs: Runs) -> Iterator[Unit]:
    for _, unit in _makers(config, runs):
        yield unit(INDEX, experiments.build_index)


def preparation(config: Config, runs: Runs) -> Iterator[Unit]:
    for _, unit in _makers(config, runs):
        yield unit(PREPARED, experiments.prepare)


def candidates(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite, unit in _makers(config, runs):
        yield unit(BASELINES, experiments.run_baselines, PREPARED)
        yield unit(CANDIDATES, experiments.write_candidates, PREPARED)
        if "no expansions" in suite.ablations:
            yield unit(REWRITES, experiments.write_candidates, PREPARED, arm="no expansions")
        if suite.controls:
            cut = suite.elliptical
            yield unit(UNTRAINED, experiments.refine_untrained, PREPARED, elliptical=cut)


def first_round(config: Config, runs: Runs) -> Iterator[Unit]:
    """Round 0 refines nothing, so the arms that differ in refinement all go on from it."""
    needs = (CANDIDATES, PREPARED)
    for suite, unit in _makers(config, runs):
        work, rounds, cut = experiments.train_arm, suite.setup.recipe.rounds, suite.elliptical
        yield unit(FIRST, work, *needs, elliptical=cut, rounds=1)
        if suite.controls:
            yield unit("gold", work, *needs, arm="gold", rounds=rounds)
        for arm in (each for each in suite.ablations if each in OMISSIONS):
            pool = CANDIDATES if arm == "no DPO" else REWRITES
            yield unit(arm, work, pool, PREPARED, elliptical=cut, arm=arm, rounds=rounds)


def later_rounds(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite, unit in _makers(config, runs):
        for arm in ("dualreform", *(each for each in suite.ablations if each in REFINEMENTS)):
            yield unit(
                arm,
                experiments.train_arm,
                CANDIDATES,
                *([UNTRAINED] if arm == "untrained refinement" else []),
                FIRST,
                elliptical=suite.elliptical,
                arm=arm,
                first_round=1,
                rounds=suite.setup.recipe.rounds - 1,
            )


def rewriters(runs: Runs) -> dict[str, Path]:
    """Each suite's first rewriter, under the suite's name."""
    firsts = (run for run in runs if (run.unit.variant, run.unit.seed) == ("dualreform", 0))
    return {run.unit.experiment: run.folder / MODEL_FOLDER for run in firsts if run.status == "ok"}
