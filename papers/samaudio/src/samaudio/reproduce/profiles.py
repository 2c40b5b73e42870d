"""The three scales."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from icml26.harness import Profile
from icml26.pinned import MINIATURE
from samaudio.flow import Sampling
from samaudio.judge_training import JudgeRecipe
from samaudio.presets import JUDGES, LAPTOP, SEPARATORS, SMALL
from samaudio.reproduce.datasets import DATASETS, family_of
from samaudio.separator import Design
from samaudio.training import Recipe
from samaudio.transformer import Sizes


class Config(Profile):
    datasets: tuple[str, ...]
    """One model learns from all of these."""
    embedded: str
    """Songs that need no download. The ablations learn from them alone."""
    scored: Literal["test", "validation"] = "test"
    design: Design
    recipe: Recipe
    masker_rate: PositiveFloat
    ablation_steps: PositiveInt
    judge_sizes: Sizes
    judge_recipe: JudgeRecipe
    items: PositiveInt
    """Test mixtures for each family of sounds."""
    candidates: PositiveInt = 8
    ranks: tuple[PositiveInt, ...] = (16, 64, 160)
    """NMF's spectra for each label. One is chosen on validation mixtures."""
    long_seconds: PositiveFloat

    @model_validator(mode="after")
    def _names_data_sets(self) -> Self:
        if not self.datasets or not {*self.datasets, self.embedded} <= DATASETS.keys():
            raise ValueError(f"a data set must be one of {', '.join(DATASETS)}")
        return self

    @property
    def families(self) -> dict[str, tuple[str, ...]]:
        """The data sets of each family."""
        return {
            family: tuple(name for name in self.datasets if family_of(name) == family)
            for family in map(family_of, self.datasets)
        }


_TINY = Sizes(width=16, depth=1, heads=2, dropout=0)
_BRIEF = LAPTOP.mixing.model_copy(update={"seconds": 0.64})
_REAL = ("esc10", "common_voice_6_1", "fsdd")
PROFILES = {
    "smoke": Config(
        seeds=1,
        datasets=("few-songs",),
        embedded="few-songs",
        design=SMALL.model_copy(
            update={
                "text_encoder": MINIATURE,
                "image_encoder": MINIATURE,
                "image_size": 16,
                "sizes": _TINY,
                "sampling": Sampling(steps=1, window=0.64),
            }
        ),
        recipe=LAPTOP.model_copy(update={"steps": 3, "detector_steps": 1, "mixing": _BRIEF}),
        masker_rate=LAPTOP.rate,
        ablation_steps=2,
        judge_sizes=_TINY,
        judge_recipe=JudgeRecipe(steps=2, rate=1e-3, mixtures=8),
        items=8,
        candidates=2,
        ranks=(2,),
        long_seconds=1.6,
    ),
    "laptop": Config(
        seeds=1,
        datasets=(*_REAL, "songs"),
        embedded="songs",
        design=SMALL,
        recipe=LAPTOP.model_copy(update={"steps": 4000}),
        masker_rate=LAPTOP.rate,
        ablation_steps=500,
        judge_sizes=JUDGES["laptop"][0],
        judge_recipe=JUDGES["laptop"][1],
        items=160,
        long_seconds=10.24,
    ),
    "paper": Config(
        seeds=1,
        datasets=(*_REAL, "musdb18-hq"),
        embedded="songs",
        design=SEPARATORS["paper"][0],
        recipe=SEPARATORS["paper"][1],
        masker_rate=SEPARATORS["paper"][1].rate,
        ablation_steps=100_000,
        judge_sizes=JUDGES["paper"][0],
        judge_recipe=JUDGES["paper"][1],
        items=1000,
        long_seconds=60,
    ),
}


def describe_scale(config: Config) -> str:
    design, recipe, sampling = config.design, config.recipe, config.design.sampling
    text, image = (name.partition("@")[0] for name in (design.text_encoder, design.image_encoder))
    return (
        f"A transformer of {design.sizes.depth} blocks of width {design.sizes.width} trains for "
        f"{recipe.steps:,} steps of {recipe.batch} mixtures of {recipe.mixing.seconds:g} s, on the "
        f"{design.codec.name} codec, with {text} and {image} frozen. The masker gets the same. "
        f"Ablations train for {config.ablation_steps:,} steps on {config.embedded} alone. Sampling "
        f"takes {sampling.steps} midpoint steps at temperature {sampling.temperature:g}. Each "
        f"family has {config.items} test mixtures within ±5 dB, of labels met in training but of "
        "recordings, speakers and songs that were not. The other sound is of the same family at "
        f"least {recipe.mixing.same_family:.0%} of the time. Intervals resample the target's "
        "recording, speaker or song. Visual prompts are rendered cartoons, and the judge learns "
        "proxy scores."
    )
