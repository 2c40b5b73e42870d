"""The sizes and models of each profile."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from autagent import defaults
from autagent.training import Training
from icml26.harness import Profile
from icml26.pinned import FLAN_BASE, FLAN_SMALL, MINIATURE, WHISPER_TINY
from icml26.settings import Settings

OWN = "own"
"""A tagger trained on the set's labelled clips."""

SetName = Literal["example", "music", "recordings"]
BenchmarkName = Literal["example", "mmau", "mmar"]


class Models(Settings):
    whisper: str
    tagger: str = OWN
    encoder: str = defaults.ENCODER
    reasoner: str
    """The policy learns with this one."""


class Config(Profile):
    sets: tuple[SetName, ...] = ("music", "recordings")
    benchmarks: tuple[BenchmarkName, ...] = ()
    """Put to the first set's policies, as the benchmarks have no training questions."""
    models: Models
    second: str
    """The reasoner to which the policy is transferred."""
    most: PositiveInt = 2
    cost: PositiveFloat = 0.1
    """Of a call, in the one variant that has a cost."""
    training: Training = Training()


PROFILES = {
    "smoke": Config(
        seeds=1,
        sets=("example",),
        benchmarks=("example",),
        models=Models(whisper=MINIATURE, encoder=MINIATURE, reasoner=MINIATURE),
        second=MINIATURE,
        most=1,
        training=Training(steps=4),
    ),
    "laptop": Config(
        seeds=5, models=Models(whisper=WHISPER_TINY, reasoner=FLAN_SMALL), second=FLAN_BASE
    ),
    "paper": Config(
        seeds=5,
        sets=("recordings", "music"),
        benchmarks=("mmau", "mmar"),
        models=Models(
            whisper="openai/whisper-large-v3",
            tagger=defaults.TAGGER,
            reasoner="Qwen/Qwen2-Audio-7B-Instruct",
        ),
        second="openai:gpt-4o-audio-preview",
    ),
}


def describe_scale(config: Config) -> str:
    models = config.models
    reasoner, second, whisper = (
        name.partition("@")[0] for name in (models.reasoner, config.second, models.whisper)
    )
    tagger = "a small tagger trained on other clips" if models.tagger == OWN else models.tagger
    return (
        f"The frozen reasoner is {reasoner}, and the second one {second}. One that takes no audio "
        f"hears through {tagger}. Transcripts are by {whisper}. A policy calls at most "
        f"{config.most} of eight tools, and has {config.training.steps} steps of GRPO. Scores are "
        f"means over {config.seeds} seeds. Intervals resample whole clips, except between "
        "rewards, where they are over seeds."
    )
