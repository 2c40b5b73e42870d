"""The audit of 10,000 and 100,000 questions, and its lexical test beside scikit-learn's."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import mutual_info_score

from icml26.costs import cost_of
from icml26.data import DataUnavailable, fetch
from robusttom import read_items
from robusttom.audit.lexical import dependence
from robusttom.datasets import REAL
from robusttom.items import write_items
from robusttom.stories.corpus import PARTS

sources = {"generated stories": PARTS["train"].items("story", 2000, 0)}
try:
    sources["Hi-ToM's"] = [i for i in read_items(fetch(REAL["hi-tom"]).folder) if i.order]
except DataUnavailable as error:
    print(error)

with TemporaryDirectory() as scratch:
    for name, items in sources.items():
        for count in (10_000, 100_000):
            # No two stories are the same, so that none is read from the audit's cache.
            copies = ((str(n), items[n % len(items)]) for n in range(count))
            distinct = (replace(i, id=n, group=n, story=f"{i.story}\nDay {n}.") for n, i in copies)
            write_items(path := Path(scratch, "items.jsonl"), distinct)
            cost = cost_of("robusttom", "audit", path, "-o", path.with_suffix(".html"))
            print(f"{count:,} of {name}: {cost}", flush=True)

rng = np.random.default_rng(0)
favoured, answers = rng.integers(4, size=(2, 100_000))
start = time.perf_counter()
dependence(favoured, answers, np.full(len(answers), 4), 1000)
middle = time.perf_counter()
for _ in range(1000):
    mutual_info_score(favoured, rng.permutation(answers))
end = time.perf_counter()
print(
    f"1,000 shuffles of 100,000 answers: {middle - start:.3f} s; scikit-learn {end - middle:.1f} s"
)
