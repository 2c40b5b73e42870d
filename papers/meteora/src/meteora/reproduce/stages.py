"""Which units run, and in what order."""

from collections.abc import Callable, Iterator
from pathlib import Path

from icml26.harness import Context, Outcome, Runs, Unit
from icml26.hub import versions
from icml26.pinned import MINIATURE
from meteora.datasets import DATASETS
from meteora.reproduce import experiments
from meteora.reproduce.experiments import MODEL_FOLDER, Job
from meteora.reproduce.profiles import Config

Work = Callable[[Job, Context], Outcome]


def _unit(
    config: Config, runs: Runs, suite: str, variant: str, seed: int, work: Work, *needs: str
) -> Unit:
    job = Job(suite=config.suites[suite], method=config.method)
    datasets = [DATASETS[name] for name in sorted({p.dataset for p in job.suite.parts.values()})]
    earlier = [runs.get(suite, need, 0 if need == "index" else seed) for need in needs]
    models = versions({name for _, name in config.method.models} - {"", MINIATURE})
    return Unit(suite, variant, seed, work, job, datasets, earlier, models=models)


def preparation(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite in config.suites:
        yield _unit(config, runs, suite, "index", 0, experiments.build_index)


def training(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite in config.suites:
        yield _unit(config, runs, suite, "baselines", 0, experiments.rank_baselines, "index")
        for seed in range(config.seeds):
            yield _unit(config, runs, suite, "dpo", seed, experiments.tune_generator, "index")


def selection(config: Config, runs: Runs) -> Iterator[Unit]:
    for suite in config.suites:
        for seed in range(config.seeds):
            work = experiments.select_evidence
            yield _unit(config, runs, suite, "selection", seed, work, "index", "dpo")


def uses(config: Config, runs: Runs) -> Iterator[Unit]:
    for name, suite in config.suites.items():
        works: dict[str, Work] = {"poisoning": experiments.resist_poison}
        if suite.answered:
            works["answers"] = experiments.answer_questions
        for variant, work in works.items():
            for seed in range(config.seeds):
                yield _unit(config, runs, name, variant, seed, work, "index", "selection")


def tuned_generators(runs: Runs) -> dict[str, Path]:
    """Each suite's first generator, for `--model reproduced:<suite>`."""
    firsts = (run for run in runs if (run.unit.variant, run.unit.seed) == ("dpo", 0))
    return {run.unit.experiment: run.folder / MODEL_FOLDER for run in firsts if run.status == "ok"}
