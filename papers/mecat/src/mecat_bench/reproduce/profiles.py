"""The scales at which the claims are tested."""

from pydantic import PositiveInt, field_validator

from icml26.harness import Profile
from icml26.pinned import MINIATURE, MINILM, SMOLLM_360M, WHISPER_TINY
from icml26.settings import Settings
from mecat_bench import defaults
from mecat_bench.annotation.settings import Models, Style
from mecat_bench.recipes import DetectorRecipe, TaggerRecipe
from mecat_bench.reproduce.datasets import BY_NAME

TRAINED = "trained"
"""In place of a model's name: the tagger that the run trains."""


class Source(Settings):
    """A file or a folder within a data set."""

    dataset: str
    path: str = ""

    @field_validator("dataset")
    @classmethod
    def _is_declared(cls, name: str) -> str:
        if name not in BY_NAME:
            raise ValueError(f"choose from {', '.join(BY_NAME)}")
        return name


class Config(Profile):
    """`seeds` counts the fluency detectors; intervals are over clips."""

    encoder: str
    corpora: dict[str, Source]
    separation_clips: PositiveInt
    judgements: dict[str, Source]
    fluency_data: str
    detector: DetectorRecipe
    tagger: TaggerRecipe
    tagger_folder: Source | None = None
    """A folder a label, in place of the real recordings."""
    clips: Source
    captions: Source
    questions: Source
    models: Models
    style: Style


STAND_INS = "mecat-stand-ins"
LAPTOP = Config(
    seeds=1,
    encoder=MINILM,
    corpora={
        "mecat": Source(dataset="mecat-captions"),
        "audiocaps": Source(dataset="audiocaps-clotho", path="audiocaps_test.csv"),
        "clotho": Source(dataset="audiocaps-clotho", path="clotho_eval.csv"),
    },
    separation_clips=1200,
    judgements={
        name: Source(dataset="fense-eval", path=f"{name}_eval.json")
        for name in ("audiocaps", "clotho")
    },
    fluency_data="fense-eval",
    detector=DetectorRecipe(),
    tagger=TaggerRecipe(),
    clips=Source(dataset="mecat-audio"),
    captions=Source(dataset="mecat-captions"),
    questions=Source(dataset="mecat-qa"),
    models=Models(writer=SMOLLM_360M, tagger=TRAINED, whisper=defaults.WHISPER_BASE),
    style=Style(captions=2, questions=2),
)
PROFILES = {
    "smoke": Config(
        seeds=1,
        encoder=MINILM,
        corpora={"stand-ins": Source(dataset=STAND_INS, path="references.jsonl")},
        separation_clips=8,
        judgements={"stand-ins": Source(dataset=STAND_INS, path="stand_in_eval.json")},
        fluency_data=STAND_INS,
        detector=DetectorRecipe(epochs=1),
        tagger=TaggerRecipe(encoder=WHISPER_TINY, mixtures=40),
        tagger_folder=Source(dataset=STAND_INS, path="sounds"),
        clips=Source(dataset=STAND_INS, path="clips"),
        captions=Source(dataset=STAND_INS, path="references.jsonl"),
        questions=Source(dataset=STAND_INS, path="qa.jsonl"),
        models=Models(writer=MINIATURE, tagger=TRAINED, whisper=WHISPER_TINY),
        style=Style(captions=1, questions=1),
    ),
    "laptop": LAPTOP,
    "paper": LAPTOP.model_copy(
        update={
            "seeds": 3,
            "encoder": defaults.ENCODER,
            "separation_clips": 20_052,
            "detector": DetectorRecipe(
                encoder="google-bert/bert-base-uncased", epochs=3, learning_rate=2e-5
            ),
            "clips": Source(dataset="mecat-test-audio"),
            "models": Models(
                writer="openai:deepseek-ai/DeepSeek-R1",
                whisper="openai/whisper-large-v3",
                clap="laion/larger_clap_general",
            ),
            "style": Style(extra_tokens=4096),
        }
    ),
}


def describe_scale(config: Config) -> str:
    def named(model: str) -> str:
        return model.partition("@")[0].rpartition("/")[2]

    models = config.models
    tagger = "a tagger trained in this run" if models.tagger == TRAINED else named(models.tagger)
    return (
        f"Captions are embedded by {named(config.encoder)}, with the paper's δ. Separation uses at "
        f"most {config.separation_clips:,} clips of each corpus, a quarter of them only as the "
        "source of generic captions, and no fluency penalty. The fluency detector is a fine-tuned "
        f"{named(config.detector.encoder)}. The captioner is {tagger}, {named(models.whisper)} and "
        f"{named(models.writer)}, run once on the clips of {config.clips.dataset}, "
        "and scored with --clamp."
    )
