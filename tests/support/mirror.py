"""Real data for tests, where a mirror has it."""

import os
from pathlib import Path

import pytest


def mirrored(name):
    """The first file or folder in the mirrors that matches. Without it, the test is skipped."""
    for mirror in filter(None, os.environ.get("ICML26_DATA_MIRROR", "").split(os.pathsep)):
        for path in sorted(Path(mirror).glob(name)):
            return path
    pytest.skip(f"no data mirror has {name}")
