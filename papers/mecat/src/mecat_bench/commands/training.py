"""`mecat train` and `mecat train-tagger`."""

from pathlib import Path

from icml26 import log
from icml26.data import fetch
from icml26.models import default_model_folder
from mecat_bench.annotation.tagger_training import (
    held_out,
    labelled_folders,
    train_tagger,
)
from mecat_bench.datasets import FENSE, FLUENCY_EXAMPLES
from mecat_bench.defaults import FLUENCY
from mecat_bench.fluency_training import read_examples, train_detector
from mecat_bench.recipes import DetectorRecipe, TaggerRecipe


def fluency(
    data: Path | None,
    out: Path | None,
    recipe: DetectorRecipe,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    out = out or default_model_folder("mecat", FLUENCY)
    examples = read_examples(data or fetch(FENSE).folder / FLUENCY_EXAMPLES)
    if (record := train_detector(examples, out, recipe, seed, device)) is None:
        return
    if as_json:
        log.print_json({"out": str(out), **record})
        return
    rates = [[name, f"{rate:.1f}"] for name, rate in record["validation"].items()]
    log.print_table(["on held-out captions", "%"], rates)
    log.info(f"detector: {out}")


def tagger(
    data: Path, out: Path, recipe: TaggerRecipe, seed: int, device: str, as_json: bool
) -> None:
    record = train_tagger(*held_out(labelled_folders(data)), out, recipe, seed, device)
    for needed in sorted({"speech", "music"} - {x.casefold() for x in record["average_precision"]}):
        log.warn(f"{data}: with no {needed.title()} folder, the tagger will never hear {needed}")
    if as_json:
        log.print_json({"out": str(out), **record})
        return
    rates = [[label, f"{rate:.1f}"] for label, rate in record["average_precision"].items()]
    log.print_table(["in mixtures of held-out files", "average precision"], rates)
    log.info(f"tagger: {out}")
