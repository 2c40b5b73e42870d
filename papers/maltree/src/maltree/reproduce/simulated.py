"""Experiments on simulated programs, whose true history is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from icml26.harness import Context, NotRun, Outcome
from icml26.hub import loading
from icml26.settings import Settings
from icml26.tables import read_table
from maltree.building import build, reroot
from maltree.defaults import VIEWS
from maltree.features.extraction import extract
from maltree.lineage import family_graph
from maltree.newick import read_newick
from maltree.rates import family_rates
from maltree.readers import read_samples
from maltree.reduction import Reducer, Training
from maltree.reproduce.accuracy import family_hits
from maltree.reproduce.profiles import UNTRAINED
from maltree.samples import Samples
from maltree.temporal import validate
from maltree.tree import Tree, robinson_foulds
from maltree.writers import write_samples

FUSIONS: dict[str, tuple[str, ...]] = {
    **{view: (view,) for view in VIEWS},
    "no image": ("structural", "behavioural"),
    "fused": VIEWS,
}


class Encoders(Settings):
    text_model: str
    image_model: str


class Arm(Settings):
    features: str
    training: Training
    folds: int
    permutations: int


def _history(context: Context) -> Path:
    ((name, folder),) = context.data.items()
    if not (history := folder / str(context.seed)).is_dir():
        raise NotRun(f"{name} has fewer histories than there are seeds")
    return history


def _untrained_resnet(folder: Path) -> str:
    import torch
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=4, hidden_sizes=[8, 16], depths=[1, 1])
    with loading(UNTRAINED):
        ResNetModel(config).save_pretrained(folder)
    return str(folder)


def features(settings: Encoders, context: Context) -> Outcome:
    """Leaves one table for each choice of views."""
    history, image_model = _history(context), settings.image_model
    if image_model == UNTRAINED:
        image_model = _untrained_resnet(context.folder / "resnet")
    programs, reports = [history / "programs"], [history / "reports"]
    found = extract(programs, reports, VIEWS, settings.text_model, image_model, context.device)
    labels = read_samples(history / "labels.csv")
    for name, views in FUSIONS.items():
        write_samples(found.fused(views).labelled_by(labels), context.folder / f"{name}.parquet")
    return Outcome({"samples": len(found.names), "skipped": len(found.skipped)})


def score(settings: Arm, context: Context) -> Outcome:
    """Scores are percentages."""
    history, metrics = _history(context), {}
    truth = read_newick(history / "true-tree.nwk")
    table = settings.features if settings.features in FUSIONS else "fused"
    samples = read_samples(context.needs[0].folder / f"{table}.parquet")
    if settings.features == "balanced":
        samples = samples.balanced()
    if settings.features == "reduced":  # it has seen the labels, so accuracy would mean nothing
        reducer = Reducer.fit(samples, settings.training, context.seed, context.device)
        samples = reducer.reduce(samples)
    else:
        metrics["accuracy"] = 100 * family_hits(samples, settings.folds, context.seed)[1].mean()
    tree = build(samples, "nj")
    names = np.random.default_rng(context.seed).permutation(tree.names).tolist()
    for name, estimate in (
        ("nj", tree),
        ("upgma", build(samples, "upgma")),
        ("shuffled", replace(tree, names=names)),
    ):
        metrics[f"rf_{name}"] = 100 * robinson_foulds(estimate, truth)
    metrics["invisible_branches"] = 100 * np.mean(truth.length[len(truth) : -1] == 0)

    tree = reroot(tree, samples, "earliest")
    for name, judged in (("", tree), ("true_tree_", truth)):
        checked = validate(judged, samples, settings.permutations, context.seed)
        if checked.by_year and checked.by_day and checked.by_day.untied is not None:
            metrics[f"{name}with_ties"] = 100 * checked.by_year.with_ties
            metrics[f"{name}untied"] = 100 * checked.by_day.untied
        metrics[f"{name}descent"] = 100 * _descent_found(judged, samples, history)
    return Outcome(metrics | _rate_agreement(samples, history, context.seed))


def _descent_found(tree: Tree, samples: Samples, history: Path) -> float:
    """Of the true parent–child pairs of families, the share whose edge points the right way."""
    truth = read_table(history / "families.csv", {"family": (), "parent": ()}).cells
    graph = family_graph(tree, samples, keep="all")
    descents = [pair for pair in zip(truth["parent"], truth["family"], strict=True) if pair[0]]
    return float(np.mean([graph.has_edge(*pair) for pair in descents]))


def _rate_agreement(samples: Samples, history: Path, seed: int) -> dict[str, float]:
    table = read_table(history / "families.csv", {"family": (), "edits_a_year": ()})
    true_rate = dict(zip(table.text("family"), table.numbers("edits_a_year"), strict=True))
    rates, agreement = family_rates(samples, 3, seed), {}
    for kind in ("drift", "trend"):
        pairs = [(true_rate[r.family], found.value) for r in rates if (found := getattr(r, kind))]
        agreement[f"{kind}_correlation"] = float(spearmanr(*zip(*pairs, strict=True)).statistic)
    return agreement
