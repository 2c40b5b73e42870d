"""Time and peak memory of the whole `maltree build` command as the table grows.

Arguments are sizes; `SIZE:GB` sets `--memory`. The table has 256 features in families of 100.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from icml26 import log
from maltree import Samples
from maltree.writers import write_samples

CASES = sys.argv[1:] or ["12500", "25000", "50000", "25000:0.5"]
FEATURES = 256


def write_table(size, path):
    random = np.random.default_rng(0)
    family = random.integers(size // 100, size=size)
    points = random.normal(size=(size // 100, FEATURES))[family]
    points += 0.3 * random.normal(size=points.shape)
    write_samples(Samples.of([f"s{row}" for row in range(size)], points), path)


def measure(case, folder):
    size, _, limit = case.partition(":")
    write_table(int(size), folder / "table.parquet")
    command = [sys.executable, "-m", "maltree", "build", "table.parquet", "-o", "tree.nwk"]
    start = time.perf_counter()
    child = subprocess.Popen(
        command + (["--memory", limit] if limit else []), cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the build of {case} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return [
        f"{int(size):,}",
        limit or "default",
        f"{time.perf_counter() - start:.1f}",
        f"{peak:.2f}",
    ]


def main():
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        measure("4100", Path(scratch))  # compiles
        rows = [measure(case, Path(scratch)) for case in CASES]
    log.print_table(["samples", "--memory", "seconds", "peak GB, mapped pages included"], rows)


if __name__ == "__main__":
    main()
