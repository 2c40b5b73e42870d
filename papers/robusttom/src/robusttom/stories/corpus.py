"""The generated data set: files to train on, and tests that each move away from them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from robusttom.items import Item, write_items
from robusttom.stories.sampling import FAMILIAR, UNSEEN, Split, draw_puzzles
from robusttom.stories.telling import tell

TRAINED_ORDERS = (1, 2, 1, 2, None)


@dataclass(frozen=True)
class Part:
    split: Split
    orders: Sequence[int | None] = TRAINED_ORDERS
    domains: Sequence[str] = FAMILIAR
    twins: bool = False

    def items(
        self, name: str, count: int, seed: int, prone: bool = False, frames: Path | None = None
    ) -> list[Item]:
        rng = random.Random(f"{name} {seed}")
        draws = draw_puzzles(
            rng, self.orders, self.split, self.domains, prone, self.twins, bool(frames)
        )
        return tell(draws, count, rng, f"{name}-{seed}", frames)


PARTS = {
    "train": Part("train"),
    "validation": Part("validation"),
    "test": Part("test"),
    "higher-orders": Part("test", orders=(3, 4)),
    "unseen-domain": Part("test", domains=UNSEEN),
    "counterfactual": Part("test", twins=True),
}


def write_corpus(
    folder: Path,
    train: int,
    test: int,
    seed: int = 0,
    prone: bool = False,
    frames: bool = False,
    parts: Sequence[str] | None = None,
) -> dict[str, int]:
    """Write each part as JSON Lines, and return how many items each file holds."""
    counts = {}
    for name in parts or PARTS:
        part = PARTS[name]
        count = train if part.split == "train" else test
        items = part.items(name, count, seed, prone, folder / "frames" if frames else None)
        write_items(folder / f"{name}.jsonl", items)
        counts[f"{name}.jsonl"] = len(items)
    return counts
