"""Experiments on a corpus of dated samples, whose true history nobody knows."""

from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from icml26.harness import Context, NotRun, Outcome
from icml26.settings import Settings
from maltree.building import Method, Rooting, build, reroot
from maltree.datasets import MALWAREBAZAAR, PAPER_EMBEDDINGS, PAPER_FILES
from maltree.lineage import family_graph
from maltree.outliers import find_outliers
from maltree.rates import family_rates
from maltree.readers import read_samples
from maltree.reproduce.accuracy import family_hits
from maltree.samples import Samples
from maltree.temporal import Siblings, calendar_years, validate
from maltree.tree import Indices, Tree
from maltree.triangle import Storage

CASE = ("mirai", "gafgyt")


class TreeSettings(Settings):
    method: Method
    permutations: int


class RateSettings(Settings):
    family_size: int


class ViewSettings(Settings):
    view: str
    folds: int


def _samples(context: Context) -> Samples:
    if folder := context.data.get(MALWAREBAZAAR.name):
        return read_samples(folder / "clust_389300.csv")
    if folder := context.data.get(PAPER_EMBEDDINGS.name):
        return read_samples(folder / PAPER_FILES["fused"], labels=folder / "timestamps.json")
    return read_samples(context.needs[0].folder / "fused.parquet")


def score_trees(settings: TreeSettings, context: Context) -> Outcome:
    """The paper's table of rootings, then its outlier removal on the best rooting, the earliest."""
    samples, storage = _samples(context), Storage(scratch=context.folder)
    built = build(samples, settings.method, storage=storage)
    trees = {root: reroot(built, samples, root) for root in get_args(Rooting)}
    outliers = find_outliers(built, samples)
    kept = samples.take(np.delete(np.arange(len(samples)), outliers))
    trees["no outliers"] = build(kept, settings.method, "earliest", storage=storage)
    checks = {
        name: validate(tree, samples, settings.permutations, context.seed)
        for name, tree in trees.items()
    }
    tree, dated = trees["earliest"], np.flatnonzero(samples.dated)
    details = {
        "validation": {name: asdict(check) for name, check in checks.items()},
        "pairs": {
            name: _pair_outcomes(trees[name], samples, settings.permutations, context.seed)
            for name in ("earliest", "no outliers")
        },
        "tips": {
            "family": samples.families[dated],
            "year": 1970 + samples.years[dated],
            "depth": tree.depth[dated],
        },
        "case": _case_study(trees, samples),
    }
    metrics = {"samples": len(samples), "outliers": len(outliers)} | {
        f"with_ties_{name}": 100 * check.by_year.with_ties
        for name, check in checks.items()
        if check.by_year
    }
    return Outcome(metrics, details)


def _pair_outcomes(tree: Tree, samples: Samples, permutations: int, seed: int) -> dict[str, Any]:
    """For each sibling pair: its family, its agreement, and its mean score under shuffled dates."""
    samples = samples.of_leaves(tree)
    siblings, dated = Siblings.of(tree, samples.dated), samples.dated
    years, random = calendar_years(samples.first_seen), np.random.default_rng(seed)
    shuffled, correct = years.copy(), np.zeros(len(siblings.leaves))
    for _ in range(permutations):
        shuffled[dated] = random.permutation(years[dated])
        correct += siblings.agreement(shuffled) >= 0
    return {
        "family": [max(pair) for pair in samples.families[siblings.leaves]],
        "by_year": siblings.agreement(years),
        "by_day": siblings.agreement(samples.first_seen.astype(np.intp)),
        "shuffled": correct / permutations,
    }


def _case_study(trees: dict[str, Tree], samples: Samples) -> dict[str, Any]:
    """Mirai and Gafgyt; in a simulated corpus, its first two families."""
    members = samples.by_family()
    spelling = {family.lower(): family for family in members}
    parent, child = (
        [spelling[name] for name in CASE] if set(CASE) <= spelling.keys() else [*members][:2]
    )
    tree = trees["earliest"]
    others = np.flatnonzero((samples.families != "") & (samples.families != child))
    # The child's leaves come first, so only their rows of the matrix are ever computed.
    rows = tree.path_lengths(np.concatenate([members[child], others]))
    nearest = [others[next(rows)[len(members[child]) :].argmin()] for _ in members[child]]
    graphs = {}
    for name, rooted in trees.items():
        every, outgoing, incoming = (
            family_graph(rooted, samples, keep) for keep in ("all", "outgoing", "incoming")
        )
        graphs[name] = {
            "forward": every.has_edge(parent, child),
            "outgoing": list(outgoing.successors(parent)),
            "incoming": list(incoming.predecessors(child)),
        }
    return {
        "families": [parent, child],
        "depths": [tree.depth[members[family]] for family in (parent, child)],
        "nearest_is_parent": samples.families[nearest] == parent,
        "parent_share": len(members[parent]) / len(others),
        "graphs": graphs,
    }


def compare_rates(settings: RateSettings, context: Context) -> Outcome:
    """Pick the fastest and the slowest family on half of the samples, and measure on the rest.

    Extremes picked and measured on the same samples would be too far apart.
    """
    samples, random = _samples(context), np.random.default_rng(context.seed)
    samples = samples.take(np.flatnonzero(samples.dated))
    years, choosing, measuring = calendar_years(samples.first_seen), [], {}
    for family, rows in samples.by_family(settings.family_size).items():
        rows = random.permutation(rows)
        rows = rows[np.argsort(years[rows], kind="stable")]
        if len(pairs := _pairs_across_years(random.permutation(rows[1::2]), years)) >= 2:
            choosing.append(rows[::2])
            measuring[family] = pairs
    if len(choosing) < 2:
        raise NotRun("fewer than two large families span two years")
    ranked = [r.family for r in family_rates(samples.take(np.concatenate(choosing)), 2) if r.drift]
    drifts = [
        [
            samples.distances.between(pair[:1], pair[1:]).item() / np.ptp(years[pair])
            for pair in measuring[family]
        ]
        for family in (ranked[0], ranked[-1])
    ]
    rates = [asdict(rate) for rate in family_rates(samples, settings.family_size, context.seed)]
    details = {"extremes": [ranked[0], ranked[-1]], "drifts": drifts, "rates": rates}
    return Outcome({"families": len(ranked)}, details)


def _pairs_across_years(rows: Indices, years: Indices) -> list[Indices]:
    """No sample is used twice, so the pairs are independent."""
    pairs, waiting = [], list[int]()
    for row in rows:
        if waiting and years[waiting[-1]] != years[row]:
            pairs.append(np.array([waiting.pop(), row]))
        else:
            waiting.append(row)
    return pairs


def classify_view(settings: ViewSettings, context: Context) -> Outcome:
    samples = read_samples(context.data[PAPER_EMBEDDINGS.name] / PAPER_FILES[settings.view])
    samples, hits = family_hits(samples, settings.folds, context.seed)
    details = {"hits": dict(zip(samples.ids, hits, strict=True))}
    families = dict(zip(samples.ids, samples.families, strict=True))
    return Outcome({"accuracy": 100 * hits.mean()}, details | {"families": families})
