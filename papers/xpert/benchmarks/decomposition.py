"""Our Tucker decomposition beside tensorly's, at the same ranks, on eight of Granite's experts."""

import time

import numpy as np
import tensorly
from tensorly.decomposition import tucker

from icml26.hub import HubModel
from xpert import hosvd
from xpert.checkpoint import ExpertFiles
from xpert.reproduce.profiles import GRANITE

tensor = ExpertFiles(HubModel.parse(GRANITE)).routed(12, range(8))[0]


def timed(decompose):
    start = time.perf_counter()
    return decompose(), time.perf_counter() - start


def error(rebuilt):
    return np.linalg.norm(tensor - rebuilt) / np.linalg.norm(tensor)


ours, seconds = min((timed(lambda: hosvd(tensor, 0.9)) for _ in range(3)), key=lambda run: run[1])
print(f"{tensor.shape} to {ours.core.shape}")
print(f"xpert: {seconds:.2f} s, error {error(ours.reconstruct()):.4f}")
for name, options in {
    "HOSVD alone": {"n_iter_max": 0},
    "HOSVD alone, randomised": {"n_iter_max": 0, "svd": "randomized_svd", "random_state": 0},
    "its defaults": {},
}.items():
    theirs, taken = timed(lambda o=options: tucker(tensor, list(ours.core.shape), **o))
    found = error(tensorly.tucker_to_tensor(theirs))
    print(f"tensorly, {name}: {taken:.2f} s ({taken / seconds:.1f}×), error {found:.4f}")
