"""Time and peak memory of the `index` and `ask` commands, at a usual size and ten times it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from licence_corpus import INDEX, QUESTIONS, documents

from icml26 import log

SIZES = [int(size) for size in sys.argv[1:]] or [300, 3000]  # a merger agreement, and ten


def timed(*arguments):
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "meteora", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"meteora {arguments[0]} failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def measure(size, folder):
    for document in documents(size):
        (folder / document.name).write_bytes(document.text.encode())
    INDEX.unlink(missing_ok=True)
    indexing = ("index", folder, "-o", INDEX)
    return [
        f"{size:,}",
        timed(*indexing),
        timed(*indexing),
        f"{INDEX.stat().st_size / 1e6:.1f} MB",
        timed("ask", INDEX, QUESTIONS[0], "--no-cache", "--html", folder / "audit.html"),
    ]


rows = []
for size in SIZES:
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(measure(size, Path(scratch)))
log.print_table(["chunks", "index", "index again", "file", "ask, nothing cached"], rows)
