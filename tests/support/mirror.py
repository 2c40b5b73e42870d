"""Real data for tests, where a mirror has it."""

import os
from pathlib import Path

import pytest


def mirrored(name):
    """A file or folder in one of the mirrors. Without it, the test is skipped."""
    for mirror in filter(None, os.environ.get("ICML26_DATA_MIRROR", "").split(os.pathsep)):
        if (path := Path(mirror, name)).exists():
            return path
    pytest.skip(f"no data mirror has {name}")
