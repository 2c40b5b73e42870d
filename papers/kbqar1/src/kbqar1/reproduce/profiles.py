"""The sizes and models of each profile."""

from pydantic import PositiveInt

from icml26.harness import Profile
from icml26.settings import Settings
from kbqar1.episodes import Rules
from kbqar1.grpo import GrpoSettings
from kbqar1.primer import PrimerSettings
from kbqar1.reproduce.suites import PartName
from kbqar1.sft import SftSettings
from kbqar1.training import Recipe


class Suite(Settings):
    """Benchmarks that share one policy."""

    parts: tuple[PartName, ...]
    most: PositiveInt | None = None
    """Training questions of each part."""
    base: str | None = None
    teacher: str | None = None
    """Without these two, a primer is trained to be both."""
    endpoint: str | None = None
    """Where Freebase is served."""
    recipe: Recipe = Recipe()


class Config(Profile):
    suites: dict[str, Suite]


_SMOKE = Recipe(
    rules=Rules(terse=True, turn_tokens=24, turns=4),
    primer=PrimerSettings(drills=300, width=64, layers=1, sft=SftSettings(epochs=10, rate=1e-2)),
    samples=2,
    sft=SftSettings(epochs=1),
    grpo=GrpoSettings(steps=1, questions=4),
)
_PUBLISHED = Recipe(
    rules=Rules(gold_entities=True, turn_tokens=1024),
    lora_rank=64,
    sft=SftSettings(epochs=1, rate=5e-5, batch=8),
    grpo=GrpoSettings(steps=160, questions=256, at_once=2, rate=1e-5),
)

PROFILES = {
    "smoke": Config(seeds=1, suites={"world": Suite(parts=("world",), most=60, recipe=_SMOKE)}),
    "laptop": Config(
        seeds=1,
        suites={
            "real": Suite(parts=("PQ-2H", "PQ-3H", "WC-C"), most=1200),
            "world": Suite(parts=("world",)),
        },
    ),
    "paper": Config(
        seeds=3,
        suites={
            "grailqa": Suite(
                parts=("GrailQA",),
                base="meta-llama/Llama-3.1-8B-Instruct",
                teacher="openai:Qwen/Qwen2.5-72B-Instruct",
                recipe=_PUBLISHED,
            )
        },
    ),
}


def describe_scale(config: Config) -> str:
    def describe(name: str, suite: Suite) -> str:
        primer, grpo = suite.recipe.primer, suite.recipe.grpo
        start = suite.base or (
            f"a {primer.layers}-layer Llama of width {primer.width}, trained from scratch on "
            f"{primer.drills:,} drills"
        )
        return (
            f"{name} ({', '.join(suite.parts)}) starts from {start}; the teacher is "
            f"{suite.teacher or 'that same model'}; GRPO takes {grpo.steps} steps of "
            f"{grpo.questions} questions"
        )

    suites = ". ".join(describe(*each) for each in config.suites.items())
    return (
        f"{suites}. There are {config.seeds} seed(s). Splits share no topic entity, and intervals "
        "resample whole topic entities. The rivals with one stage of training may take twice as "
        "long over it."
    )
