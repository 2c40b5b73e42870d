"""Latency beside the whole-clip model, a ten-minute stream, and directions beside spaudiopy.

Weights are random, which does not change their speed.
"""

import statistics
import time
import warnings
from itertools import repeat

import numpy as np
import psutil
import torch

from icml26 import log
from swansphere import Model, track
from swansphere.design import Design
from swansphere.model import Config
from swansphere.reproduce.whole_clip import WholeClipModel

REPEATS, MINUTES = 9, 10
CONFIG = Config(design=Design(), text_width=512)
FRAMES = np.random.default_rng(0).integers(256, size=(40, 32, 64, 3), dtype=np.uint8)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def rested(call):
    """NumPy's threads spin for a while after a large product, and would slow the next call."""
    time.sleep(0.5)
    return seconds(call)


def latency(ours, theirs):
    def whole_clip():
        conditions = theirs.conditions(theirs.watch(FRAMES)[None], [""])
        latents = theirs.generator.generate(conditions, CONFIG.design.sampling, torch.Generator())
        CONFIG.design.codec.decode(latents[0].numpy())

    calls = {
        "first chunk": lambda: next(ours.stream(FRAMES)),
        "all chunks": lambda: list(ours.stream(FRAMES)),
        "whole-clip model": whole_clip,
    }
    rounds = [list(map(rested, calls.values())) for _ in range(REPEATS)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    rows = [(name, f"{1000 * each:.1f}") for name, each in zip(calls, medians, strict=True)]
    log.print_table(["Ten seconds", "Milliseconds"], rows)


def long_stream(model):
    chunks, rows = model.stream(repeat(FRAMES[0])), []
    for minute in range(1, MINUTES + 1):
        times = [seconds(lambda: next(chunks)) for _ in range(240)]
        held = psutil.Process().memory_info().rss
        rows.append((str(minute), f"{1000 * statistics.median(times):.1f}", f"{held / 1e6:.0f}"))
    log.print_table(["Minute", "Milliseconds a chunk", "MB"], rows)


def directions():
    with warnings.catch_warnings(action="ignore"):
        import spaudiopy

    np.trapz = np.trapezoid  # spaudiopy calls it by its old name
    foa = np.random.default_rng(0).normal(size=(4, 160_000))
    signal = spaudiopy.sig.AmbiBSignal([*foa], fs=16_000)
    calls = {
        "ours, every 0.1 s": lambda: track([foa], 16_000),
        "spaudiopy, every sample": lambda: spaudiopy.parsa.pseudo_intensity(signal),
    }
    rows = [(name, f"{1000 * seconds(call):.1f}") for name, call in calls.items()]
    log.print_table(["Directions of ten seconds", "Milliseconds"], rows)


if __name__ == "__main__":
    latency(model := Model(CONFIG).eval(), WholeClipModel(CONFIG).eval())
    long_stream(model)
    directions()
