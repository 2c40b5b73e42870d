"""The papers under test, and what their folders declare."""

import os
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ALL_PAPERS = sorted(path.parent.name for path in ROOT.glob("papers/*/pyproject.toml"))
PAPERS = os.environ.get("ICML26_TEST_PAPERS", "").split() or ALL_PAPERS


def folder(paper):
    return ROOT / "papers" / paper


def pyproject(project):
    return tomllib.loads((project / "pyproject.toml").read_text())


def package(paper):
    """The folder of the paper's import package."""
    (init,) = folder(paper).glob("src/*/__init__.py")
    return init.parent
