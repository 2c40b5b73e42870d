"""The papers of the collection, and how an installed one is found."""

import importlib.metadata
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from icml26.errors import UserError

if TYPE_CHECKING:
    from icml26.harness import Reproduction

ENTRY_POINT_GROUP = "icml26.papers"

PAPERS = {
    "audiomosaic": (
        "Pre-train an audio encoder on your own unlabelled recordings, then probe, tune or search"
    ),
    "autagent": "Teach an audio model which tools to call for a question, and when to call none",
    "bespoke": "Measure whether a search assistant adapts to each user, and see where it fails",
    "cld": "Detect the language of accented speech with a convex head trained on a few clips",
    "dualreform": "Train a conversational query rewriter from chat logs, with no relevance labels",
    "gano": (
        "Optimise airfoils and cars with parts held fixed, or find a shape from scattered waves"
    ),
    "kbqar1": "Answer questions over your knowledge graph with an agent that learns to query it",
    "maltree": "Build family trees of malware samples, and check them against first-seen dates",
    "mecat": (
        "Tell detailed audio captioners from vague ones, and build a benchmark from your own audio"
    ),
    "meshflow": (
        "Train a fast surrogate of your flow simulations on unstructured meshes, and roll it out"
    ),
    "meteora": (
        "Select the evidence for a question with a reason for each passage, and drop poisoned ones"
    ),
    "polyphonia": "Change one instrument in a mix, and leave the rest alone",
    "robusttom": "Audit a theory-of-mind data set for shortcuts, and train reasoning without them",
    "samaudio": (
        "Separate any sound from a recording by text, by a region of the picture, or by a time span"
    ),
    "swansphere": "Stream spatial audio that follows a 360° video or a text",
    "uka": "Research a support dialogue agent that learns what users need, with no gradients",
    "ultralif": "Train spiking networks on images, events or sound without surrogate gradients",
    "unisparse": "Train a spiking network to a budget of synaptic operations",
    "xpert": "Start a small language model from a mixture-of-experts model's common experts",
}
"""What each paper is for: the `description` in its pyproject.toml."""


def installed_papers() -> list[str]:
    return sorted(importlib.metadata.entry_points(group=ENTRY_POINT_GROUP).names)


def load_reproduction(paper: str) -> "Reproduction[Any]":
    if paper in installed_papers():
        return importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)[paper].load()
    if paper in PAPERS:
        raise UserError(f"{paper} is not installed; install it with: {install_line(paper)}")
    raise UserError(f"there is no paper {paper!r}; choose from {', '.join(PAPERS)}")


def install_line(paper: str) -> str:
    """The pip command for a paper, from wherever the `icml26` command itself was installed."""
    from urllib.request import url2pathname

    origin: dict[str, Any] = {}
    for distribution in importlib.metadata.distributions(name="icml26"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    arguments = [f"./papers/{paper}"]
    if "vcs_info" in origin:
        revision = origin["vcs_info"]["commit_id"]
        arguments = [f"git+{origin['url']}@{revision}#subdirectory=papers/{paper}"]
    elif origin.get("url", "").startswith("file:"):
        path = Path(url2pathname(urlsplit(origin["url"]).path))
        if "dir_info" in origin:
            arguments = [str(path / "papers" / paper)]
        elif wheels := sorted(path.parent.glob(f"icml26_{paper}-*.whl")):
            arguments = [str(wheels[-1])]
    return shlex.join(["pip", "install", *arguments])
