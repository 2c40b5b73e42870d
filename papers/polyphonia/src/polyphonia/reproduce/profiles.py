"""The three scales."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from icml26.fitting import Course
from icml26.harness import Profile
from icml26.settings import Settings
from polyphonia.model import Design
from polyphonia.names import AUDIOLDM2, CLAP, Method, Preset
from polyphonia.presets import PRESETS
from polyphonia.reproduce.datasets import OPENMSX
from polyphonia.training import Recipe


class Benchmark(Settings):
    """PolyEvalPrompts on MUSDB18-HQ's test songs, with Demucs for the prior."""

    backbone: str = AUDIOLDM2
    encoder: str = CLAP
    start: NonNegativeFloat = 30
    seconds: PositiveFloat = 10.24


class Config(Profile):
    chorales: Literal["chorales", "few-chorales"]
    """The models learn from these, and every method is tuned on them."""
    openmsx: bool = True
    scored: Literal["test", "validation"] = "test"
    design: Design
    recipe: Recipe
    steps: int = Field(ge=1, le=1000)
    grids: dict[Method, tuple[str, ...]]
    """Each method's candidates, as KEY=VALUE pairs with spaces between."""
    tuning_items: PositiveInt
    items: PositiveInt
    windows: PositiveInt = 3
    """In a test excerpt."""
    benchmark: Benchmark | None = None

    @model_validator(mode="after")
    def _tunes_all_alike(self) -> Self:
        sizes = {len(self.grids.get(method, ())) for method in Method}
        if len(sizes) > 1 or 0 in sizes:
            raise ValueError("every method needs the same number of candidates")
        return self

    @property
    def tested(self) -> tuple[str, ...]:
        return (self.chorales, OPENMSX.name) if self.openmsx else (self.chorales,)


def _grid(weights: Sequence[float], starts: Sequence[float], more: str = "") -> tuple[str, ...]:
    """Inverting with the old prompt, at the same guidance, served every method best."""
    return tuple(
        f"guidance={weight} source_guidance={weight} start={start} {more}".strip()
        for weight in weights
        for start in starts
    )


GRIDS = {
    Method.polyphonia: _grid([2], (0.5, 0.6, 0.75), "layers=all") + _grid([3.5], (0.45, 0.6, 0.75)),
    Method.sdedit: tuple(f"guidance={w} start={at}" for w in (3.5, 7) for at in (0.2, 0.3, 0.4)),
    Method.ddim: _grid((2, 3.5), (0.45, 0.6, 0.75)),
    Method.ddpm: _grid((2, 3.5), (0.35, 0.45, 0.6)),
    Method.remix: _grid((2, 3.5), (0.45, 0.6, 0.75)),
}
_BRIEF = Course(steps=2, rate=1e-3, batch=2)
PROFILES = {
    "smoke": Config(
        seeds=1,
        chorales="few-chorales",
        openmsx=False,
        design=PRESETS[Preset.quick][0],
        recipe=Recipe(denoiser=_BRIEF, estimator=_BRIEF, listener=_BRIEF),
        steps=2,
        grids={method: grid[:1] for method, grid in GRIDS.items()},
        tuning_items=1,
        items=2,
        windows=2,
    ),
    "laptop": Config(
        seeds=1,
        chorales="chorales",
        design=PRESETS[Preset.laptop][0],
        recipe=PRESETS[Preset.laptop][1],
        steps=25,
        grids=GRIDS,
        tuning_items=24,
        items=80,
    ),
    "paper": Config(
        seeds=1,
        chorales="chorales",
        design=PRESETS[Preset.large][0],
        recipe=PRESETS[Preset.large][1],
        steps=100,
        grids=GRIDS,
        tuning_items=120,
        items=600,
        benchmark=Benchmark(),
    ),
}


def describe_scale(config: Config) -> str:
    design, course = config.design, config.recipe.denoiser
    window = design.frames * design.mel.hop / design.mel.rate
    sentences = (
        f"A U-Net of widths {', '.join(map(str, design.sizes.widths))} trains for {course.steps:,} "
        f"steps of {course.batch} clips of {window:.1f} s, from chorales played on ten instruments "
        f"of one soundfont. It sees no edit pair. Every method runs on it with {config.steps} "
        f"steps, at the best of {len(config.grids[Method.ddim])} settings on {config.tuning_items} "
        f"validation edits. Each data set has {config.items} test edits of {config.windows} "
        "windows: duos and trios from unseen pieces, with the training's instruments. The prior "
        "comes from the built-in estimator, except in arms marked as an oracle. Alignment comes "
        "from an instrument classifier, and not from CLAP. Intervals resample pieces."
    )
    if config.benchmark:
        sentences += f" The claims on MUSDB18-HQ use {config.benchmark.backbone}, untuned."
    return sentences
