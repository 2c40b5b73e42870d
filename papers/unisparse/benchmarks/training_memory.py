"""Time and peak memory of `train` and `profile`, on 5,000 image files and on ten times as many.

The larger folder repeats the embedded MNIST digits, so only the costs mean anything.
"""

import shutil
import tempfile
from pathlib import Path

from icml26 import log
from icml26.costs import cost_of
from icml26.harness.environment import hardware
from icml26.samples.example import write_example

TRAIN = "--target-sops 40k --network cifarnet --size 12 --epochs 2"


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "digits"), Path(scratch, "model")
        write_example(data)
        originals = list(data.rglob("*.png"))
        for copies in (1, 10):
            for path in originals:
                for copy in range(1, copies):
                    shutil.copyfile(path, path.with_stem(f"{path.stem}-{copy}"))
            trained = cost_of("unisparse", "train", data, "-o", model, *TRAIN.split())
            profiled = cost_of("unisparse", "profile", model, data)
            rows.append([f"{len(originals) * copies:,}", str(trained), str(profiled)])
    print(f"\nunisparse train {TRAIN}; {hardware('cpu')}")
    log.print_table(("files", "train", "profile"), rows)
