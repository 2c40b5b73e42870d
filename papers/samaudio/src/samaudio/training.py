"""Flow matching with prompt dropout and the alignment loss. A run can resume at any step."""

import copy
import time
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from icml26 import log
from icml26.checkpoints import CheckpointFile
from icml26.launching import rows_of, start_accelerator
from icml26.optimisation import Schedule, adamw, take_step
from icml26.settings import Settings
from samaudio import detector
from samaudio.encoders import text_encoder
from samaudio.mixing import Mixer, Mixing, Triplet
from samaudio.network import Conditions
from samaudio.prompts import ABSENT, KINDS, Prompt, span_labels
from samaudio.separator import Config, Design, Separator, level
from samaudio.sources import Source

SECONDS_BETWEEN_CHECKPOINTS = 60.0
LEVELS_DB = (-9.0, 5.0)
"""A window of a long recording is louder or softer than the whole."""


class Dropout(Settings):
    """The chance that each kind of prompt is left out. If none remains, the text comes back."""

    text: float = Field(default=0.3, ge=0, le=1)
    span: float = Field(default=0.3, ge=0, le=1)
    visual: float = Field(default=0.3, ge=0, le=1)

    def apply(self, prompt: Prompt, rng: np.random.Generator) -> Prompt:
        kept = prompt.only([kind for kind in KINDS if rng.random() >= getattr(self, kind)])
        return kept if kept.kinds else prompt.only(["text"])


class Recipe(Schedule):
    """The defaults are the paper's."""

    steps: PositiveInt = 800_000
    rate: PositiveFloat = 1e-4
    warm_up: float = Field(default=5 / 800, ge=0, le=1)
    batch: PositiveInt = 1024
    """Over all processes together."""
    chunk: PositiveInt = 16
    """The most examples in one pass."""
    earliness: float = Field(default=1.0, ge=1)
    """Times have the density k (1 − t)^(k − 1). Prompts matter most while xₜ is mostly noise."""
    dropout: Dropout = Dropout()
    alignment: NonNegativeFloat = 1.0
    aligned_share: float = Field(default=5 / 8, ge=0, le=1)
    """The alignment loss is on for this first share of the steps."""
    detector_steps: PositiveInt = 50_000
    averaging: float = Field(default=0.999, ge=0, lt=1)
    mixing: Mixing = Mixing()


def configured(design: Design, sources: Sequence[Source]) -> Config:
    return Config(
        design=design,
        text_width=text_encoder(design.text_encoder).width,
        picture_width=max(0 if s.picture is None else s.picture.shape[1] for s in sources),
        labels=tuple(sorted({source.label for source in sources})),
    )


def continued(earlier: Separator, config: Config) -> Separator:
    """With the earlier model's weights and labels. A visual prompt may be new to it."""
    labels = tuple(sorted({*earlier.config.labels, *config.labels}))
    width = max(earlier.config.picture_width, config.picture_width)
    model = Separator(config.model_copy(update={"labels": labels, "picture_width": width}))
    model.load_state_dict(earlier.state_dict(), strict=False)
    return model


class Objective(nn.Module):
    def __init__(self, model: Separator, classes: int) -> None:
        super().__init__()
        width = model.config.design.sizes.width
        self.model = model
        self.average = copy.deepcopy(model.network).requires_grad_(False)
        self.detector = detector.Detector(classes).requires_grad_(False)
        self.projector = nn.Sequential(
            *(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()),
            nn.Linear(width, detector.WIDTH),
        )

    def forward(
        self, stems: Tensor, given: Conditions, target: Tensor, weight: float, time: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The flow loss, and that plus weight · (1 − cos(MLP(hidden), detector(target)))."""
        loss, hidden = self.model.loss(stems, given, time)
        if not weight:
            return loss, loss
        heard = self.detector.eval().embed(target, self.model.codec.rate)
        heard = functional.interpolate(heard.mT, hidden.shape[1], mode="nearest-exact").mT
        cosines = functional.cosine_similarity(self.projector(hidden), heard, dim=-1)
        return loss, loss + weight * (1 - cosines.mean())


@torch.no_grad()
def encode_batch(
    model: Separator, triplets: Sequence[Triplet], dropout: Dropout, rng: np.random.Generator
) -> tuple[Tensor, Conditions, Tensor]:
    """x₁, the conditions, and the targets' sound."""
    codec = model.codec
    sounds = np.stack(
        [(each.target, each.residual, each.target + each.residual) for each in triplets]
    )
    sound = torch.from_numpy(sounds).to(model.device)
    gains = 10 ** (rng.uniform(*LEVELS_DB, (len(sound), 1, 1)) / 20)
    sound *= sound.new_tensor(gains) / level(sound[:, 2:])
    target, residual, mixture = codec.encode(sound, codec.rate).unbind(1)
    prompts = [dropout.apply(each.prompt, rng) for each in triplets]
    spans = np.zeros(mixture.shape[:2], np.int64)
    for row, prompt, triplet in zip(spans, prompts, triplets, strict=True):
        closed = len(prompt.kinds) == 1 or rng.random() < 0.3
        row[:] = span_labels(prompt.spans, range(len(row)), codec.frame_rate, closed)
        if not triplet.prompt.spans and rng.random() >= dropout.span:
            row[:] = ABSENT
    frames = model.frame_conditions(mixture, torch.from_numpy(spans), [p.picture for p in prompts])
    given = model.conditions(frames, [prompt.text for prompt in prompts])
    return torch.cat([target, residual], -1), given, sound[:, 0]


def train(
    model: Separator,
    sources: Sequence[Source],
    recipe: Recipe,
    seed: int = 0,
    device: str = "cpu",
    checkpoint: CheckpointFile | None = None,
    teacher: detector.Detector | None = None,
) -> list[float]:
    """Train in place, leave the averaged weights, and return each step's flow loss."""
    # The alignment head falls idle in the last part of a run.
    accelerator = start_accelerator(device, idle_parameters=True)
    rows, mixer = rows_of(accelerator, recipe.batch), Mixer(sources, recipe.mixing, model.codec)
    torch.manual_seed(seed)
    objective = Objective(model, len(mixer.labels)).to(accelerator.device).train()
    optimiser = adamw(objective, recipe)
    losses: list[float] = []
    if checkpoint and checkpoint.path.exists():
        with checkpoint.restoring(objective, optimiser) as notes:
            losses = list(notes["losses"])
        log.info(f"resuming after step {len(losses):,} of {recipe.steps:,}")
    elif recipe.alignment:
        teacher = teacher or detector.train_detector(
            mixer, recipe.detector_steps, seed, accelerator.device
        )
        objective.detector.load_state_dict(teacher.state_dict())
    wrapped, due = accelerator.prepare(objective), time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    for step in log.track(range(len(losses), recipe.steps), "steps"):
        rng = np.random.default_rng([seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**62)))
        weight, total = recipe.alignment * (step < recipe.aligned_share * recipe.steps), 0.0
        for first in range(0, len(rows), recipe.chunk):
            triplets = [mixer.draw(rng) for _ in rows[first : first + recipe.chunk]]
            batch = encode_batch(model, triplets, recipe.dropout, rng)
            times = 1 - torch.rand(len(triplets), device=model.device) ** (1 / recipe.earliness)
            loss, whole = wrapped(*batch, weight, times)
            accelerator.backward(whole * len(triplets) / len(rows))
            total += loss.item() * len(triplets) / len(rows)
        losses.append(total)
        take_step(optimiser, total, step, recipe)
        _move_average(objective, min(recipe.averaging, (step + 1) / (step + 10)))
        if checkpoint and accelerator.is_main_process and time.monotonic() >= due:
            checkpoint.save(objective, optimiser, losses=[round(loss, 5) for loss in losses])
            due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    model.network.load_state_dict(objective.average.state_dict())
    model.eval()
    return losses


@torch.no_grad()
def _move_average(objective: Objective, decay: float) -> None:
    pairs = zip(objective.average.parameters(), objective.model.network.parameters(), strict=True)
    for average, weight in pairs:
        average.lerp_(weight, 1 - decay)
