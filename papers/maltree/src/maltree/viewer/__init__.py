"""One offline HTML page for a tree."""

import html
import json
import re
from importlib.resources import files

import numpy as np

from maltree.samples import Samples
from maltree.tree import Tree


def render_page(tree: Tree, samples: Samples | None, title: str) -> str:
    """The page loads nothing, and its script puts names in only as text."""
    samples = Samples.of(tree.names) if samples is None else samples.of_leaves(tree)
    members = samples.by_family()
    families = sorted(members, key=lambda family: -len(members[family]))
    rank = {family: index for index, family in enumerate(families)}
    days = samples.first_seen.astype(np.intp).tolist()
    data = {
        "names": list(tree.names),
        "parent": tree.parent.tolist(),
        "depth": [float(f"{depth:.7g}") for depth in tree.depth],
        "first": tree.position.tolist(),
        "size": tree.clade_size.tolist(),
        "families": families,
        "family": [rank.get(family, -1) for family in samples.families],
        "day": [day if known else None for day, known in zip(days, samples.dated, strict=True)],
    }
    here = files(__name__)
    parts = {
        "TITLE": html.escape(title),
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        "STYLE": (here / "page.css").read_text("utf-8"),
        "SCRIPT": (here / "page.js").read_text("utf-8"),
    }
    page = (here / "page.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], page)
