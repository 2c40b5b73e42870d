"""The scales at which the reproduction runs."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from cld.reproduce.datasets import DATASETS
from icml26.harness import Profile
from icml26.pinned import MINIATURE
from icml26.settings import Settings

CorpusName = Literal["espeak", "common-voice", "five-languages"]


class Study(Settings):
    """What is run on one corpus."""

    sizes: tuple[PositiveInt, ...]
    """The most training clips of each language."""
    main_size: PositiveInt
    """The size for everything but the learning curve and fine-tuning."""
    dialect: str
    """The locale to hold out."""
    extended: bool = True
    """Also fine-tune Whisper, transcribe, and run the ablations."""

    @model_validator(mode="after")
    def _main_size_is_run(self) -> Self:
        if self.main_size not in self.sizes:
            raise ValueError("main_size must be one of sizes")
        return self


class FineTuning(Settings):
    learning_rates: tuple[PositiveFloat, ...]
    epochs: PositiveInt
    seconds: PositiveFloat
    """Whisper's window is cut to this length."""


class Config(Profile):
    """`seeds` is the number of speaker folds, each of which is the test set once."""

    corpora: tuple[CorpusName, ...]
    studies: dict[CorpusName, Study]
    whisper: tuple[str, ...]
    wav2vec2: tuple[str, ...] = ()
    gates: PositiveInt = 16
    candidates: PositiveInt = 4
    """How many of its settings each head tries on the validation fold."""
    mlp_steps: PositiveInt = 400
    fine_tuning: FineTuning
    costly_folds: PositiveInt = 1
    """The folds in which Whisper is fine-tuned and made to transcribe."""
    clips_per_language: PositiveInt | None = None

    @model_validator(mode="after")
    def _every_corpus_has_a_study(self) -> Self:
        if missing := set(self.corpora) - self.studies.keys():
            raise ValueError(f"this profile has no study of {', '.join(missing)}")
        return self

    @property
    def folds(self) -> int:
        return max(self.seeds, 3)  # one each to test, validate and train on


_COMMON_VOICE = Study(sizes=(10, 25, 60), main_size=25, dialect="zh-HK")

PROFILES = {
    "smoke": Config(
        seeds=1,
        corpora=("espeak",),
        studies={"espeak": Study(sizes=(3,), main_size=3, dialect="pt-BR")},
        whisper=(MINIATURE,),
        gates=4,
        candidates=1,
        mlp_steps=20,
        fine_tuning=FineTuning(learning_rates=(1e-3,), epochs=1, seconds=1),
        clips_per_language=12,
    ),
    "laptop": Config(
        seeds=5,
        corpora=("common-voice", "espeak"),
        studies={
            "common-voice": _COMMON_VOICE,
            "espeak": Study(sizes=(10,), main_size=10, dialect="pt-BR", extended=False),
        },
        whisper=("openai/whisper-tiny",),
        fine_tuning=FineTuning(learning_rates=(3e-5, 1e-4, 1e-5, 3e-4), epochs=4, seconds=5),
    ),
    "paper": Config(
        seeds=10,
        corpora=("five-languages", "common-voice"),
        studies={
            "five-languages": Study(
                sizes=(100, 500, 1000, 10_000), main_size=10_000, dialect="zh-HK"
            ),
            "common-voice": _COMMON_VOICE,
        },
        whisper=("openai/whisper-small", "openai/whisper-large-v3"),
        wav2vec2=("facebook/mms-1b-all",),
        gates=32,
        mlp_steps=10_000,
        fine_tuning=FineTuning(learning_rates=(1e-6, 3e-6, 1e-5, 3e-5), epochs=5, seconds=30),
    ),
}


def describe_scale(config: Config) -> str:
    corpora = "; ".join(DATASETS[name].description for name in config.corpora)
    tuning = config.fine_tuning
    return (
        f"{corpora}. Frozen encoder: {', '.join(config.whisper + config.wav2vec2)}. Speakers fall "
        f"into {config.folds} folds, and {config.seeds} of them are the test set in turn. The next "
        f"fold is the validation set, on which every head chooses among {config.candidates} "
        "settings; its clips are not counted in a training size. Intervals of accuracy and error "
        "rates resample speakers. Transcription and fine-tuning use "
        f"{config.costly_folds} fold(s); fine-tuning hears the first {tuning.seconds:g} s of a "
        f"clip for {tuning.epochs} epochs, and chooses among {len(tuning.learning_rates)} "
        "learning rates."
    )
