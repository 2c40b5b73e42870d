"""A small image folder to try the commands on."""

from collections import Counter
from pathlib import Path

from PIL import Image

from icml26.data import fetch
from icml26.data.vision import MNIST_5K
from icml26.samples.named import VISION


def write_example(folder: Path) -> None:
    """Write 5,000 MNIST digits as `<split>/<digit>/<n>.png`."""
    written: Counter[Path] = Counter()
    for sample in VISION[MNIST_5K.name].read(fetch(MNIST_5K).folder).samples:
        place = folder / ("test" if sample.split == "test" else "train") / str(sample.label)
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample.load()[0]).save(place / f"{written[place]}.png")
        written[place] += 1
