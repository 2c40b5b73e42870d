"""The sizes and models of each profile."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from icml26.fitting import Course
from icml26.harness import Profile
from icml26.pinned import SMOLLM_135M
from icml26.settings import Settings
from robusttom.datasets import REAL
from robusttom.grpo import Rollouts
from robusttom.training import FOR_WARM_START, Recipe
from robusttom.warm_start import WarmStart

SHIFTS = ("clean/test", "clean/higher-orders", "clean/unseen-domain", "clean/counterfactual")
GENERATED = ("clean/train", "prone/train")

DataName = Annotated[str, Field(pattern=rf"^((clean|prone|frames)/[a-z-]+|{'|'.join(REAL)})$")]
"""A real set, or a variant and part of the generated stories."""


class Suite(Settings):
    """Every method, trained on one variant of the stories from one start."""

    start: str | WarmStart
    tests: tuple[DataName, ...]
    recipe: Recipe = FOR_WARM_START
    rates: tuple[PositiveFloat, ...] = Field(min_length=1)
    """Each method takes its best on validation."""


class Config(Profile):
    stories: Literal["tom-stories", "tom-stories-small"] = "tom-stories"
    audited: tuple[DataName, ...] = (*REAL, *GENERATED)
    proposer: str | None
    shown: PositiveInt = 8
    """The items that the proposer studies."""
    proposal_tokens: PositiveInt = 400
    suites: dict[Literal["clean", "frames", "prone"], Suite]


def _suites(
    text: str | WarmStart, frames: str | WarmStart, real: tuple[str, ...] = (), **common: object
) -> dict[Literal["clean", "frames", "prone"], Suite]:
    def suite(start: str | WarmStart, *tests: str) -> Suite:
        return Suite.model_validate({"start": start, "tests": tests, **common})

    return {
        "clean": suite(text, *SHIFTS, *real),
        "frames": suite(frames, "frames/test"),
        "prone": suite(text, "prone/test", "clean/test"),
    }


_TINY = WarmStart(width=32, layers=1, stories=30, course=Course(steps=30, rate=2e-2, batch=8))
_BRIEF = Recipe(
    course=Course(steps=1, rate=1e-3, batch=4), rollouts=Rollouts(samples=2), lora_rank=0
)
_FRAMES = WarmStart(stories=8000, course=Course(steps=1500, rate=4e-3, batch=16, weight_decay=0.01))
_PUBLISHED = Recipe(course=Course(steps=250, rate=1e-5, batch=32, weight_decay=0), lora_rank=64)

PROFILES = {
    "smoke": Config(
        seeds=1,
        stories="tom-stories-small",
        audited=GENERATED,
        proposer=None,
        suites=_suites(_TINY, _TINY, recipe=_BRIEF, rates=(1e-3,)),
    ),
    "laptop": Config(
        seeds=1,
        proposer=SMOLLM_135M,
        shown=2,
        proposal_tokens=48,
        suites=_suites(WarmStart(), _FRAMES, rates=(6e-5, 3e-4)),
    ),
    "paper": Config(
        seeds=3,
        proposer="Qwen/Qwen2.5-7B-Instruct",
        suites=_suites(
            "Qwen/Qwen2.5-7B-Instruct",
            "Qwen/Qwen2.5-VL-7B-Instruct",
            ("opentom", "tomato", "mmtom-qa", "muma-tom", "bigtom"),
            recipe=_PUBLISHED,
            rates=(5e-6, 2e-5),
        ),
    ),
}


def describe_scale(config: Config) -> str:
    def describe(name: str, suite: Suite) -> str:
        start, course = suite.start, suite.recipe.course
        if isinstance(start, WarmStart):
            start = (
                f"a {start.layers}-layer model of width {start.width}, trained from scratch for "
                f"{start.course.steps:,} steps on clean stories, partly with reasoning traces"
            )
        replies = course.steps * course.batch * suite.recipe.rollouts.samples
        return f"On {name} stories all methods start from {start}, and get {replies:,} replies."

    proposer = config.proposer and config.proposer.partition("@")[0]
    return " ".join(
        [
            "Audits leave out the control questions of order 0, and try the built-in rules",
            f"and those of {proposer}." if proposer else "alone.",
            *(describe(*each) for each in config.suites.items()),
            f"There are {config.seeds} seed(s). Splits share no story template, and intervals",
            "resample whole stories.",
        ]
    )
