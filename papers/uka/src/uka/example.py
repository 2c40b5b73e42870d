"""Model-written scenarios, each with one of Sentient Eval's eight kinds of hidden need."""

import tomllib
from importlib.resources import files
from pathlib import Path

from icml26.records import write_records


def write_example(folder: Path) -> None:
    source = tomllib.loads(files("uka").joinpath("example.toml").read_text("utf-8"))
    for split in ("train", "test"):
        rows = (
            {
                "id": f"{split}-{number}",
                "situation": situation,
                "need": source["needs"][need],
                "opening": opening,
                "origin": "model-written",
            }
            for number, (need, situation, opening) in enumerate(source[split], 1)
        )
        write_records(folder / f"{split}.jsonl", rows)
