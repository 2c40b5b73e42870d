"""How the fluency detector and the tagger are trained."""

from pydantic import Field, PositiveFloat, PositiveInt

from icml26.pinned import MINILM
from icml26.settings import Settings
from mecat_bench.defaults import WHISPER_BASE


class DetectorRecipe(Settings):
    encoder: str = MINILM
    epochs: PositiveInt = 2
    learning_rate: PositiveFloat = 2e-4
    batch_size: PositiveInt = 32


class TaggerRecipe(Settings):
    encoder: str = WHISPER_BASE
    mixtures: int = Field(default=4000, ge=40)
