"""Processes take turns at numba's compiler."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("numba")

SCRIPT = """
import sys
import filelock, numba, numba.extending
import kernels_of_mine
from icml26.compiling import compile_in_turn

def is_free():
    try:
        with filelock.FileLock(sys.argv[1], timeout=0):
            return True
    except filelock.Timeout:
        return False

def probe(): ...

@numba.extending.overload(probe)
def while_compiling():
    print(is_free())
    return lambda: 1

compile_in_turn(kernels_of_mine)
numba.njit(lambda: probe())()
print(is_free())
"""


@pytest.mark.parametrize(
    ("chosen", "used"),
    [
        ("cache", "cache"),
        ("", "kernels_of_mine/__pycache__"),
        ("kernels_of_mine/__init__.py/unwritable", "kernels_of_mine/__pycache__"),
    ],
)
def test_the_lock_is_held_beside_the_cache_and_only_while_compiling(tmp_path, chosen, used):
    (tmp_path / "kernels_of_mine").mkdir()
    (tmp_path / "kernels_of_mine" / "__init__.py").touch()
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, f"{used}/compiling.lock"],
        cwd=tmp_path,
        env={**os.environ, "NUMBA_CACHE_DIR": chosen},
        text=True,
    )
    assert printed.split() == ["False", "True"]
