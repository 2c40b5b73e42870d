"""The sizes at which the reproduction runs."""

from typing import Literal

from pydantic import Field, PositiveInt

from icml26.harness import Profile
from maltree.datasets import DATASETS
from maltree.defaults import IMAGE_MODEL, TEXT_MODEL
from maltree.reduction import Training

UNTRAINED = "untrained"
"""As an image model: a tiny ResNet with random weights, which needs no download."""

Simulation = Literal["simulated-programs", "simulated-programs-tiny"]
Corpus = Literal["malwarebazaar-tlsh", "maltree-embeddings", "simulated-programs-tiny"]


class Config(Profile):
    """Each seed is one simulated history. The dated corpus has one tree per method."""

    simulation: Simulation = "simulated-programs"
    corpus: Corpus = "malwarebazaar-tlsh"
    text_model: str = TEXT_MODEL
    image_model: str = IMAGE_MODEL
    training: Training = Training()
    folds: int = Field(default=10, ge=2)
    permutations: PositiveInt = 1000
    rate_family_size: PositiveInt = 60
    """Families with fewer dated samples take no part in the comparison of rates."""


PROFILES = {
    "smoke": Config(
        seeds=1,
        simulation="simulated-programs-tiny",
        corpus="simulated-programs-tiny",
        text_model="hashing",
        image_model=UNTRAINED,
        training=Training(width=16, epochs=2),
        folds=2,
        permutations=20,
        rate_family_size=8,
    ),
    "laptop": Config(seeds=8),
    "paper": Config(seeds=8, corpus="maltree-embeddings"),
}


def describe_scale(config: Config) -> str:
    return (
        f"Dated corpus: {DATASETS[config.corpus].description}; the paper has 103,883 samples with "
        "three views each. Its intervals resample whole families or, within a family, samples, "
        f"on one tree. Simulation: {config.seeds} of {DATASETS[config.simulation].description}, "
        f"with {config.text_model} for text and {config.image_model} for images, neither "
        "fine-tuned. The programs are small and never packed, so verdicts on them say how the "
        "method behaves where the truth is known, not how it does on malware."
    )
