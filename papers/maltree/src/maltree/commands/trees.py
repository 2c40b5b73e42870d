"""The commands that make, extend, show and compare trees."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from icml26 import log
from icml26.errors import UserError
from icml26.files import write_atomically
from maltree import building, placement
from maltree.commands.files import Source, check_output, leaf_labels
from maltree.distances import Vectors
from maltree.newick import read_newick, write_newick
from maltree.readers import read_samples
from maltree.tree import robinson_foulds
from maltree.triangle import Storage
from maltree.viewer import render_page

DOMINANT_SHARE = 0.7


def build(
    source: Source,
    method: building.Method,
    root: building.Rooting,
    remove_outliers: bool,
    storage: Storage,
    out: Path,
    as_json: bool,
) -> None:
    check_output(out, source.table, *source.labels)
    samples = source.read()
    if isinstance(samples.space, Vectors):
        _warn_if_lopsided(samples.space, source.table)
    tree = building.build(samples, method, root, remove_outliers, storage)
    write_newick(tree, out)
    outliers = sorted(set(samples.ids) - set(tree.names))
    result = {
        "tree": str(out),
        "leaves": len(tree),
        "method": method,
        "root": root,
        "total_length": float(f"{tree.length.sum():.6g}"),
        "outliers": outliers,
    }
    removed = f", {len(outliers):,} outliers removed (--json lists them)" if remove_outliers else ""
    log.finish(as_json, result, f"{out}: {len(tree):,} leaves{removed}")


def _warn_if_lopsided(features: Vectors, table: Path) -> None:
    with np.errstate(all="ignore"):
        shares = (variance := features.values.var(axis=0)) / variance.sum()
    parts = {name: shares[columns].sum() for name, columns in features.views().items()}
    view = max(parts, key=parts.__getitem__)
    if len(shares) > 2 and shares.max() > DOMINANT_SHARE:
        column = features.columns[shares.argmax()]
        log.warn(f"{table}: {column} alone makes {shares.max():.0%} of the squared distances")
    elif 1 < len(parts) < len(shares) and parts[view] > DOMINANT_SHARE:
        log.warn(f"{table}: {view} makes {parts[view]:.0%} of the squared distances; see --balance")


def place(
    tree: Path, source: Source, new: Path | None, neighbours: int, out: Path, as_json: bool
) -> None:
    check_output(out, source.table, *source.labels, new)
    before, added = read_newick(tree), read_samples(new, source.distances) if new else None
    samples = source.read(added)
    if added:  # rows of TABLE that the tree lacks are outliers, not news
        leaves = set(samples.of_leaves(before).ids)
        if known := sorted(leaves & {*added.ids}):
            log.warn(f"{new}: {len(known):,} are in the tree already, such as {known[0]!r}")
        samples = samples.select(leaves | {*added.ids})
    after, placements = placement.place(before, samples, neighbours)
    write_newick(after, out)
    if as_json:
        log.print_json({"tree": str(out), "placed": [asdict(entry) for entry in placements]})
        return
    log.print_table(
        ["Sample", "Nearest leaf", "Its family", "Distance", "New branch"],
        (
            [p.id, p.nearest, p.nearest_family, f"{p.distance:.4g}", f"{p.branch_length:.4g}"]
            for p in placements
        ),
    )


def view(tree: Path, tables: list[Path], out: Path, as_json: bool) -> None:
    check_output(out, tree, *tables)
    shown = read_newick(tree)
    samples = leaf_labels(shown, tree, tables)
    write_atomically(out, render_page(shown, samples, tree.name).encode(errors="replace"))
    log.finish(as_json, {"page": str(out), "leaves": len(shown)}, f"{out}: open it in a browser")


def compare(first: Path, second: Path, as_json: bool) -> None:
    one, other = read_newick(first), read_newick(second)
    if odd := sorted({*one.names} ^ {*other.names}):
        raise UserError(f"{second}: its leaves differ from {first}'s; only one has {odd[0]!r}")
    distance = robinson_foulds(one, other)
    log.finish(as_json, {"robinson_foulds": distance}, f"Robinson–Foulds distance: {distance:.3f}")
