"""The sizes and models of each profile."""

from typing import Annotated, Literal, get_args

from pydantic import Field, PositiveFloat, PositiveInt

from icml26.fitting import Course
from icml26.harness import Profile
from icml26.settings import Settings
from xpert.defaults import Resizing
from xpert.knowledge import Extraction
from xpert.pretraining import Pretraining
from xpert.reproduce.corpora import DOMAINS

GRANITE = "ibm-granite/granite-3.1-1b-a400m-instruct@0da7a48b0276d500ce5922fd2b33944091fc6c09"
REAL = ("encyclopaedia", "law", "maths", "instructions")
CARRIED = ("python", "manual", "statistics", "licences")

Domain = Annotated[str, Field(pattern=f"^({'|'.join(DOMAINS)})$")]
Rival = Literal["random", "random experts", "least common", "no decomposition", "distillation"]


class Size(Settings):
    width: PositiveInt
    layers: PositiveInt
    expansion: PositiveInt = 3


class Suite(Settings):
    domains: tuple[Domain, ...] = Field(min_length=2)
    tokens: PositiveInt
    """Of each domain, for the profile."""
    masked_windows: PositiveInt | None = None
    """Of each domain. Without them nothing is masked."""
    sizes: dict[str, Size]
    rivals: tuple[Rival, ...] = get_args(Rival)
    teacher_tokens: PositiveInt = 128
    tasks: Course | None = None
    """The fine-tuning of the first size. Without it there is none."""


class Config(Profile):
    source: str | None = GRANITE
    """None is a miniature with random weights."""
    vocabulary: PositiveInt
    extraction: Extraction
    resizing: Resizing = Resizing.select
    masked_experts: PositiveInt = 2
    pretraining: Pretraining
    rates: tuple[PositiveFloat, ...] = Field(min_length=1)
    """The method and each baseline take their best on validation, with the first seed."""
    suites: dict[str, Suite]


_SMALL, _LARGER = Size(width=64, layers=2), Size(width=96, layers=3)

PROFILES = {
    "smoke": Config(
        seeds=1,
        source=None,
        vocabulary=400,
        extraction=Extraction(),
        masked_experts=1,
        pretraining=Pretraining(
            course=Course(steps=4, rate=1e-2, batch=4), length=32, points=2, validation_tokens=256
        ),
        rates=(1e-2,),
        suites={
            "carried": Suite(
                domains=CARRIED[:2],
                tokens=64,
                masked_windows=2,
                sizes={"small": Size(width=16, layers=1)},
            )
        },
    ),
    "laptop": Config(
        seeds=3,
        vocabulary=2048,
        extraction=Extraction(layers=4, neurons=512),
        pretraining=Pretraining(
            course=Course(steps=500, rate=4e-3, batch=12),
            length=64,
            points=10,
            validation_tokens=6144,
        ),
        rates=(1.25e-3, 2.5e-3, 5e-3),
        suites={
            "real": Suite(
                domains=REAL,
                tokens=2048,
                masked_windows=12,
                sizes={"small": _SMALL, "larger": _LARGER},
                teacher_tokens=24_576,
                tasks=Course(steps=300, rate=3e-3, batch=16),
            ),
            "carried": Suite(
                domains=CARRIED, tokens=1024, sizes={"small": _SMALL}, rivals=("random",)
            ),
        },
    ),
    "paper": Config(
        seeds=3,
        source="allenai/OLMoE-1B-7B-0924",
        vocabulary=32_768,
        extraction=Extraction(neurons=4096),
        pretraining=Pretraining(
            course=Course(steps=150_000, rate=6e-4, batch=32), length=1024, validation_tokens=2**17
        ),
        rates=(6e-4,),
        suites={
            "real": Suite(
                domains=("web", *REAL),
                tokens=16_384,
                masked_windows=64,
                sizes={"110M": Size(width=768, layers=11), "270M": Size(width=1024, layers=17)},
                teacher_tokens=50_000_000,
                tasks=Course(steps=1000, rate=1e-4),
            )
        },
    ),
}


def describe_scale(config: Config) -> str:
    def describe(name: str, suite: Suite) -> str:
        sizes = " and ".join(f"{s.layers} layers of width {s.width}" for s in suite.sizes.values())
        taught = "distillation" in suite.rivals
        teacher = f", and {suite.teacher_tokens:,} in all as a teacher" if taught else ""
        return (
            f"On {name} text ({', '.join(suite.domains)}) it reads {suite.tokens:,} tokens a "
            f"domain{teacher}; the targets have {sizes}."
        )

    course, source = config.pretraining.course, (config.source or "a miniature").partition("@")[0]
    return " ".join(
        [
            f"The source is {source}.",
            *(describe(*each) for each in config.suites.items()),
            f"Each is trained on {course.steps * course.batch * config.pretraining.length:,}",
            f"tokens, with {config.seeds} seed(s) that pair the arms' data and other weights.",
            "Rates are chosen on validation documents, and losses are of other held-out ones.",
        ]
    )
