"""Our scorer beside the official one on 2,000 clips, then the whole benchmark's time and memory.

Both get MiniLM, every core, and no fluency detector, since the official one is a download of its
own. Each row has a fresh process. Add --quick to stop before the whole benchmark.
"""

import csv
import importlib
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from icml26 import log
from icml26.harness.environment import hardware, usable_cores
from icml26.pinned import MINILM
from mecat_bench.references import read_references
from mecat_bench.tasks import ASPECTS, CAPTION_SUBTASKS
from mecat_bench.writers import write_rows

CLIPS = 2000
ASPECT = "short"


def peak_gigabytes(who=resource.RUSAGE_SELF):
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def ours(predictions, references):
    from mecat_bench import Scorer

    delta = next(each.delta for each in CAPTION_SUBTASKS if each.name == ASPECT)
    scorer = Scorer.load(MINILM, device="cpu")
    start = time.perf_counter()
    scores = scorer.score(predictions, scorer.targets(references), delta)
    return time.perf_counter() - start, peak_gigabytes(), scores.date


def official(predictions, references):
    import torch

    module = importlib.import_module("mecat.DATE")
    torch.set_num_threads(usable_cores())  # it limits itself to one
    module.logger.remove()
    module.tqdm = lambda items, **_: items
    module.RefinedErrorChecker = lambda *_: lambda texts, batch_size: torch.ones(len(texts))
    evaluator = module.DATEEvaluator(sbert_model=MINILM.partition("@")[0], device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "clips.csv")
        start = time.perf_counter()
        evaluator.corpus_score(
            predictions,
            references,
            save_dataframe_path=str(table),
            sample_keys=[f"{clip:06}" for clip in range(len(predictions))],
            group_name=f"content_{ASPECT}",
        )
        seconds = time.perf_counter() - start
        rows = list(csv.DictReader(table.read_text().splitlines()))
    return seconds, peak_gigabytes(), np.array([float(row["date"]) for row in rows])


def side_by_side(entries):
    """A clip's long caption stands in for a system's prediction of its short ones."""
    some = entries[:: len(entries) // CLIPS][:CLIPS]
    texts = [e.texts["long"][0] for e in some], [e.texts[ASPECT] for e in some]
    results = {}
    for scorer in (ours, official):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[scorer.__name__] = pool.submit(scorer, *texts).result()
    rows = [
        [name, f"{seconds:.1f}", f"{peak:.2f}", f"{100 * dates.mean():.4f}"]
        for name, (seconds, peak, dates) in results.items()
    ]
    log.print_table([f"{CLIPS:,} clips", "seconds", "peak GB", "DATE"], rows)
    (fast, _, our_dates), (slow, _, their_dates) = results.values()
    gaps = np.abs(our_dates - their_dates)
    print(f"{slow / fast:.1f}× as fast; per-clip DATE (0 to 1) differs by at most {gaps.max():.1e}")


def whole_benchmark(entries):
    """The command as a user runs it. Each prediction is the next clip's first reference."""
    others = entries[1:] + entries[:1]
    rows = [
        {"key": entry.key, **{aspect: other.texts[aspect][0] for aspect in ASPECTS}}
        for entry, other in zip(entries, others, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_rows(path := Path(folder, "predictions.jsonl"), rows)
        command = [Path(sys.executable).with_name("mecat"), "score", path, "mecat-captions"]
        start = time.perf_counter()
        subprocess.run([*command, "--encoder", MINILM, "--fluency", "off"], check=True)
    minutes, peak = (time.perf_counter() - start) / 60, peak_gigabytes(resource.RUSAGE_CHILDREN)
    busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / 60
    print(f"all {len(entries):,} clips: {minutes:.1f} min, {busy:.1f} CPU min, {peak:.2f} GB")


if __name__ == "__main__":
    print(hardware("cpu"))
    everything = read_references("mecat-captions").entries
    side_by_side(everything)
    if "--quick" not in sys.argv:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            fresh.submit(whole_benchmark, everything).result()  # so that the peak is its own
