"""The three scales."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from audiomosaic import model
from audiomosaic.bridge import Bridging
from audiomosaic.finetuning import Tuning
from audiomosaic.presets import LAPTOP, SMALL, SMALL_TUNING
from audiomosaic.pretraining import Recipe
from audiomosaic.reproduce.datasets import DATASETS, fold_count
from icml26.harness import Profile
from icml26.pinned import DISTILGPT2, MINIATURE


class Config(Profile):
    """Each seed scores the next fold. The first fold is kept for tuning."""

    sounds: str
    """The data set on which every arm is tested."""
    embedded: str
    """One that needs no download, for the method and the untrained baselines."""
    speech: str
    unlabelled: str = ""
    """A set to pre-train on once, in place of each split's training clips."""
    scored: Literal["test", "validation"] = "test"
    network: model.Config
    recipe: Recipe
    small_batch: PositiveInt
    small_batch_rate: PositiveFloat
    autoencoder_rate: PositiveFloat
    tuning: Tuning
    autoencoder_tuning: Tuning
    scratch_tuning: Tuning
    bridging: Bridging
    noise_snr: float = 10.0

    @model_validator(mode="after")
    def _names_data_sets(self) -> Self:
        names = {self.sounds, self.embedded, self.speech, self.unlabelled or self.sounds}
        if not names <= DATASETS.keys():
            raise ValueError(f"a data set must be one of {', '.join(DATASETS)}")
        return self

    def folds(self, name: str) -> dict[int, str]:
        """The fold that each seed holds out."""
        if self.scored == "validation":
            return dict.fromkeys(range(self.seeds), "1")
        first = 1 if self.unlabelled else 2  # the paper's settings were not tuned by us
        choices = range(first, fold_count(name) + 1)
        count = self.seeds if name == self.sounds else min(self.seeds, len(choices))
        return {seed: str(choices[seed % len(choices)]) for seed in range(count)}


BRIEF = Tuning(epochs=1, readers=0)
PROFILES = {
    "smoke": Config(
        seeds=1,
        sounds="few-instruments",
        embedded="few-instruments",
        speech="few-instruments",
        network=SMALL,
        recipe=LAPTOP.model_copy(update={"steps": 3, "batch": 16, "readers": 0}),
        small_batch=8,
        small_batch_rate=1e-3,
        autoencoder_rate=1e-3,
        tuning=BRIEF,
        autoencoder_tuning=BRIEF,
        scratch_tuning=BRIEF,
        bridging=Bridging(language_model=MINIATURE, epochs=1),
    ),
    "laptop": Config(
        seeds=4,
        sounds="esc10",
        embedded="instruments",
        speech="fsdd",
        network=SMALL,
        recipe=LAPTOP.model_copy(update={"steps": 400, "readers": 0}),
        small_batch=16,
        small_batch_rate=1e-3,
        autoencoder_rate=3e-3,
        tuning=SMALL_TUNING.model_copy(update={"readers": 0, "rate": 1e-3}),
        autoencoder_tuning=SMALL_TUNING.model_copy(update={"readers": 0}),
        scratch_tuning=SMALL_TUNING.model_copy(update={"readers": 0, "layer_decay": 1.0}),
        bridging=Bridging(language_model=DISTILGPT2),
    ),
    "paper": Config(
        seeds=5,
        sounds="esc50",
        embedded="instruments",
        speech="speech-commands",
        unlabelled="audioset",
        network=model.Config(),
        recipe=Recipe(),
        small_batch=64,
        small_batch_rate=6e-5,
        autoencoder_rate=6e-4,
        tuning=Tuning(frames=512),
        autoencoder_tuning=Tuning(frames=512),
        scratch_tuning=Tuning(frames=512, layer_decay=1),
        bridging=Bridging(language_model="huggyllama/llama-7b", tokens=32, batch=32, rate=1e-3),
    ),
}


def describe_scale(config: Config) -> str:
    sizes, recipe = config.network.encoder, config.recipe
    length = f"{recipe.steps:,} steps" if recipe.steps else f"{recipe.epochs} epochs"
    folds = ", ".join(dict.fromkeys(config.folds(config.sounds).values()))
    source = config.unlabelled or "the other folds' clips"
    return (
        f"A ViT of {sizes.depth} blocks of width {sizes.width} hears {config.network.seconds:g} s "
        f"at once, and is pre-trained for {length} in batches of {recipe.batch} on {source}. Folds "
        f"{folds} of {config.sounds} are scored. Intervals of accuracy resample source recordings "
        f"or instruments, or are over the speakers of {config.speech}. The autoencoder gets as "
        "many multiplications, the small batch as many examples, and the other arms as many steps. "
        f"The language model is {config.bridging.language_model.partition('@')[0]}, frozen."
    )
