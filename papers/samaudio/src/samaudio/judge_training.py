"""The judge learns from people's ratings, or else from proxy scores of made-up separations."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional

from icml26 import UserError, log
from icml26.launching import rows_of, start_accelerator
from icml26.optimisation import Schedule, adamw, take_step
from icml26.tables import read_table, unguarded
from samaudio.encoders import text_encoder
from samaudio.judge import Judge, JudgeConfig, JudgeDesign, common_seconds
from samaudio.media import Recording
from samaudio.metrics import ASPECTS, proxy_scores
from samaudio.mixing import Mixer
from samaudio.prompts import Prompt, phrase
from samaudio.separator import Separator

LONGEST_RATED = 60
FEWEST_RATED = 10
PASS = 16
QUICK_STEPS = 2


class JudgeRecipe(Schedule):
    batch: PositiveInt = 16
    mixtures: PositiveInt = 2000
    """How many are separated to make proxy examples."""


class Example(NamedTuple):
    latents: Tensor
    """(2, T, C): mixture and output."""
    text: str
    scores: Tensor


class Rating(NamedTuple):
    mixture: Path
    output: Path
    text: str
    scores: dict[str, float]


def new_judge(
    design: JudgeDesign, aspects: Sequence[str], taught_by: Literal["ratings", "proxy"]
) -> Judge:
    width = text_encoder(design.text_encoder).width
    return Judge(
        JudgeConfig(judge=design, text_width=width, aspects=tuple(aspects), taught_by=taught_by)
    )


def read_ratings(path: Path) -> list[Rating]:
    """A row for each rating. Those of one output are averaged. Files are found from the table."""
    required = {
        "mixture": ("input", "mix"),
        "output": ("separated", "estimate"),
        "text": ("prompt", "description"),
        "overall": ("ovr", "rating", "score", "mos"),
    }
    table = read_table(path, required, dict.fromkeys(ASPECTS[1:], ()))
    scores = {aspect: table.numbers(aspect) for aspect in ASPECTS if aspect in table}
    rows = defaultdict(list)
    for row, names in enumerate(zip(table.text("mixture"), table.text("output"), strict=True)):
        files = [path.parent / unguarded(name).replace("\\", "/") for name in names]
        if missing := [file for file in files if not file.is_file()]:
            raise table.error(row, f"{missing[0]}: no such file")
        for aspect, values in scores.items():
            if not 1 <= values[row] <= 5:
                raise table.error(row, f"{aspect} {values[row]:g} is not from 1 to 5")
        rows[files[0], files[1], phrase(unguarded(table.cells["text"][row]))].append(row)
    if len(rows) < FEWEST_RATED:
        raise UserError(f"{path}: rates {len(rows)} outputs, and a judge needs {FEWEST_RATED}")
    return [
        Rating(*key, {aspect: float(values[own].mean()) for aspect, values in scores.items()})
        for key, own in sorted(rows.items())
    ]


def rated_examples(judge: Judge, ratings: Sequence[Rating]) -> Iterator[Example]:
    rate = judge.codec.rate
    for rating in log.track(ratings, "reading"):
        pair = Recording.open(rating.mixture), Recording.open(rating.output)
        if (seconds := common_seconds(*pair)) > LONGEST_RATED:
            raise UserError(f"{rating.output}: is past the {LONGEST_RATED} s limit of a rated clip")
        mixture, output = (torch.from_numpy(each.excerpt(rate, 0, seconds))[None] for each in pair)
        length = min(mixture.shape[1], output.shape[1])
        latents = judge.encode(mixture[:, :length], output[:, :length], rate)[0].cpu()
        yield Example(latents, rating.text, torch.tensor(list(rating.scores.values())))


def proxy_examples(
    judge: Judge, model: Separator, mixer: Mixer, mixtures: int, seed: int
) -> Iterator[Example]:
    """Each mixture gives the separator's output, at times for a wrong text, and a leaky target."""
    rng = np.random.default_rng([seed, 2])
    for first in log.track(range(0, mixtures, PASS), "separating"):
        triplets = [mixer.draw(rng) for _ in range(min(PASS, mixtures - first))]
        target = torch.from_numpy(np.stack([each.target for each in triplets]))
        residual = torch.from_numpy(np.stack([each.residual for each in triplets]))
        asked = [each.others[0] if rng.random() < 0.15 else each.prompt.text for each in triplets]
        changes = {"steps": QUICK_STEPS, "temperature": rng.random()}
        sampling = model.config.design.sampling.model_copy(update=changes)
        separated = model.separate(target + residual, list(map(Prompt, asked)), sampling, first)
        leak = torch.tensor(10 ** (rng.uniform(-25, 15, (len(target), 1)) / 20)).float()
        leaky = (target + leak * residual) / leak.clamp(min=1)
        # A judge also ranks the outputs of visual prompts, which have no text.
        texts = ["" if rng.random() < 0.05 else each.prompt.text for each in triplets]
        for output in (separated[:, 0], leaky):
            latents = judge.encode(target + residual, output, mixer.rate).cpu()
            yield from map(Example, latents, texts, proxy_scores(output, target, mixer.rate))


def train_judge(
    judge: Judge, examples: Sequence[Example], recipe: JudgeRecipe, seed: int, device: str
) -> list[float]:
    """Regress the standardised scores, in place. Returns each step's loss."""
    accelerator = start_accelerator(device)
    scores, rows = (
        torch.stack([each.scores for each in examples]),
        rows_of(accelerator, recipe.batch),
    )
    judge.mean.copy_(scores.mean(0))
    judge.deviation.copy_(scores.std(0).clamp(min=1e-3))
    wrapped = accelerator.prepare(judge.train())
    optimiser, losses = adamw(judge, recipe), []
    rng = np.random.default_rng([seed, accelerator.process_index])
    for step in log.track(range(recipe.steps), "judge"):
        chosen = [examples[index] for index in rng.integers(len(examples), size=len(rows))]
        latents = torch.stack([_window(each.latents, judge.frames, rng) for each in chosen])
        wanted = torch.stack([each.scores for each in chosen]).to(accelerator.device)
        given = wrapped(latents.to(accelerator.device), [each.text for each in chosen])
        loss = functional.mse_loss(given, (wanted - judge.mean) / judge.deviation)
        accelerator.backward(loss)
        losses.append(loss.item())
        take_step(optimiser, losses[-1], step, recipe)
    judge.eval()
    return losses


def agreement(judge: Judge, examples: Sequence[Example]) -> float | None:
    """Pearson's r of the overall score. None where either side does not vary."""
    given = [judge.rate_latents(each.latents[None], [each.text])[0, 0].item() for each in examples]
    try:
        return statistics.correlation(given, [each.scores[0].item() for each in examples])
    except statistics.StatisticsError:
        return None


def _window(latents: Tensor, frames: int, rng: np.random.Generator) -> Tensor:
    """A random stretch. A short clip is repeated."""
    first = int(rng.integers(max(0, latents.shape[1] - frames) + 1))
    return latents[:, torch.arange(first, first + frames) % latents.shape[1]]
