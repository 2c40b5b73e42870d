"""`judge` and `train-judge`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.launching import leads
from icml26.log import finish, shown
from icml26.settings import with_overrides
from samaudio import judge_training
from samaudio.commands.common import open_judge, read_sources
from samaudio.judge import PROXY_NOTE, STORE, JudgeDesign
from samaudio.judge_training import JudgeRecipe, new_judge, proxy_examples, rated_examples
from samaudio.media import Recording
from samaudio.metrics import ASPECTS
from samaudio.mixing import Mixer
from samaudio.presets import JUDGES, SEPARATORS, judge_for
from samaudio.separator import Separator
from samaudio.sources import find_entries

HELD_OUT = 0.15


class Options(JudgeRecipe):
    judge: JudgeDesign


def rate(
    mixture: Path, outputs: Sequence[Path], text: str, reference: str, device: str, as_json: bool
) -> None:
    heard, *judged = map(Recording.open, (mixture, *outputs))
    judge = open_judge(reference, device)
    rated = {shown(output.path): judge.rate_files(heard, output, text) for output in judged}
    if as_json:
        log.print_json({"scores": rated, "taught_by": judge.config.taught_by})
    else:
        rows = ([name, *(f"{s:.2f}" for s in scores.values())] for name, scores in rated.items())
        log.print_table(["File", *map(str.capitalize, judge.config.aspects)], rows)


def train(
    data: Path,
    out: Path,
    reference: str,
    preset: str,
    layout: str,
    assignments: Sequence[str],
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    device, (design, separating), (sizes, recipe) = (
        torch_device(device),
        SEPARATORS[preset],
        JUDGES[preset],
    )
    if leads():
        STORE.check_writable(out)
    model = Separator.load(reference, device) if data.is_dir() else None
    usual = judge_for(model.config.design if model else design, sizes)
    options = with_overrides(Options(**dict(recipe), judge=usual), assignments)
    torch.manual_seed(seed)
    if model:
        sources, _ = read_sources(data, find_entries(data, layout), model.codec, None, device)
        mixing = separating.mixing.model_copy(update={"seconds": options.judge.seconds})
        mixer = Mixer(sources, mixing, model.codec)
        judge = new_judge(options.judge, ASPECTS, "proxy").to(device)
        taught = list(proxy_examples(judge, model, mixer, options.mixtures, seed))
        count = max(2, round(HELD_OUT * options.mixtures))
        held = list(proxy_examples(judge, model, mixer, count, seed + 1))
    else:
        ratings = judge_training.read_ratings(data)
        mixtures = sorted({rating.mixture for rating in ratings})
        if len(mixtures) < 3:
            raise UserError(f"{data}: rates outputs of {len(mixtures)} mixture(s), and needs 3")
        order = np.random.default_rng(seed).permutation(len(mixtures))
        aside = {mixtures[index] for index in order[: max(1, round(HELD_OUT * len(mixtures)))]}
        judge = new_judge(options.judge, list(ratings[0].scores), "ratings").to(device)
        taught = list(rated_examples(judge, [r for r in ratings if r.mixture not in aside]))
        held = list(rated_examples(judge, [r for r in ratings if r.mixture in aside]))
    judge_training.train_judge(judge, taught, options, seed, device)
    if not leads():
        return
    judge.save(out)
    pearson = judge_training.agreement(judge, held)
    result = {"model": str(out), "taught_by": judge.config.taught_by, "examples": len(taught)}
    finish(
        as_json,
        result | {"held_out": len(held), "pearson": pearson},
        f"wrote {out}, from {len(taught):,} examples. On {len(held):,} others, the correlation of "
        f"its overall score is {'undefined' if pearson is None else f'{pearson:.2f}'}."
        + (f" {PROXY_NOTE}" if model else ""),
    )
