"""The settings of each kind of unit."""

from pathlib import Path

from icml26.harness import Context
from icml26.settings import Settings
from mecat_bench.annotation.settings import Models, Style
from mecat_bench.recipes import DetectorRecipe, TaggerRecipe
from mecat_bench.reproduce.profiles import Source

MODEL = "model"
"""The subfolder in which a unit leaves what it trained."""


def located(source: Source, context: Context) -> Path:
    return context.data[source.dataset] / source.path


class Separation(Settings):
    encoder: str
    corpus: Source
    clips: int


class Detection(Settings):
    recipe: DetectorRecipe
    data: str
    judgements: tuple[Source, ...]
    captions: Source


class Agreement(Settings):
    encoder: str
    judgements: Source


class Tagging(Settings):
    recipe: TaggerRecipe
    folder: Source | None


class Captioning(Settings):
    encoder: str
    clips: Source
    captions: Source
    questions: Source | None
    """None for an arm that answers no questions."""
    models: Models
    style: Style
    experts: bool = True
    """Whether anything but the tagger listens."""
