"""The units of the reproduction."""

from collections.abc import Iterator
from pathlib import Path

from icml26.data.digest import folder_digest
from icml26.harness import Runs, Unit
from maltree.building import Method
from maltree.datasets import DATASETS, PAPER_EMBEDDINGS, PAPER_FILES
from maltree.defaults import REVISIONS
from maltree.reproduce import corpus, simulated
from maltree.reproduce.profiles import Config

ARMS = (*simulated.FUSIONS, "balanced", "reduced")
METHODS: tuple[Method, ...] = ("nj", "upgma")


def _revision(model: str) -> str:
    if Path(model).is_dir():
        return folder_digest(Path(model), r"[^.].*")
    return REVISIONS.get(model, "unpinned")


def features(config: Config, runs: Runs) -> Iterator[Unit]:
    settings = simulated.Encoders(text_model=config.text_model, image_model=config.image_model)
    models = {model: _revision(model) for model in (config.text_model, config.image_model)}
    data = [DATASETS[config.simulation]]
    for seed in range(config.seeds):
        yield Unit("features", "all", seed, simulated.features, settings, data, models=models)


def simulated_trees(config: Config, runs: Runs) -> Iterator[Unit]:
    for seed in range(config.seeds):
        needs = [runs.get("features", "all", seed)]
        for arm in ARMS:
            settings = simulated.Arm(
                features=arm,
                training=config.training,
                folds=config.folds,
                permutations=config.permutations,
            )
            data = [DATASETS[config.simulation]]
            yield Unit("simulation", arm, seed, simulated.score, settings, data, needs)


def corpus_trees(config: Config, runs: Runs) -> Iterator[Unit]:
    data = [DATASETS[config.corpus]]
    needs = [runs.get("features", "all", 0)] if data[0].origin == "simulated" else []
    for method in METHODS:
        tree = corpus.TreeSettings(method=method, permutations=config.permutations)
        yield Unit("corpus", method, 0, corpus.score_trees, tree, data, needs)
    rates = corpus.RateSettings(family_size=config.rate_family_size)
    yield Unit("corpus", "rates", 0, corpus.compare_rates, rates, data, needs)
    if data[0] is PAPER_EMBEDDINGS:
        for view in PAPER_FILES:
            chosen = corpus.ViewSettings(view=view, folds=config.folds)
            yield Unit("published-views", view, 0, corpus.classify_view, chosen, data)
