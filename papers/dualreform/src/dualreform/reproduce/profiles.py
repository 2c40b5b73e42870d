"""The sizes and models of each profile."""

from typing import Any, Literal, Self

from pydantic import PositiveInt, model_validator

from dualreform import defaults
from dualreform.candidates import CandidateSettings
from dualreform.objectives import Pass
from dualreform.policy import Lora
from dualreform.preferences import PreferenceSettings
from dualreform.prompts import Context
from dualreform.reproduce.suites import Source
from dualreform.rewriter import Style
from dualreform.rounds import Recipe
from icml26.harness import Profile
from icml26.pinned import MINIATURE
from icml26.settings import Settings

LLAMA = "meta-llama/Llama-3.1-8B-Instruct"

Arm = Literal[
    "dualreform", "gold", "no refinement", "untrained refinement", "no DPO", "no expansions"
]
REFINEMENTS: tuple[Arm, ...] = ("no refinement", "untrained refinement")
OMISSIONS: tuple[Arm, ...] = ("no DPO", "no expansions")


class Setup(Settings):
    """All that a suite's arms share."""

    source: Source
    limit: PositiveInt | None = None
    """The most turns of each split."""
    encoder: str | None = None
    """Of dense retrieval; without one it is BM25."""
    base: str = defaults.REWRITER
    generator: str | None = None
    """A prompted model for the candidates. Without one, `base` is warmed up and writes them."""
    expander: str = defaults.EXPANDER
    baseline: str = defaults.EXPANDER
    """The prompted rewriter, and the model that guesses answers for HyDE."""
    recipe: Recipe


class Suite(Settings):
    setup: Setup
    elliptical: bool = False
    """The stress test, in which training responses are cut to a few words."""
    controls: bool = True
    """Whether to train with gold references too, and to refine with an untrained model."""
    ablations: tuple[Arm, ...] = ()

    @model_validator(mode="after")
    def _has_its_refiner(self) -> Self:
        if "untrained refinement" in self.ablations and not self.controls:
            raise ValueError("the ablation `untrained refinement` needs `controls`")
        return self


class Config(Profile):
    suites: dict[str, Suite]


_SMOKE = Setup(
    source="geography",
    limit=12,
    base=MINIATURE,
    expander=MINIATURE,
    baseline=MINIATURE,
    recipe=Recipe(
        style=Style(max_tokens=6),
        warm_up=Pass(rate=1e-4, batch=56),
        candidates=CandidateSettings(answer_tokens=4),
        rounds=2,
    ),
)
_REAL = Setup(source="inscit+mtrag", recipe=Recipe(warm_up=Pass(rate=2e-3)))
_GEOGRAPHY = Setup(source="geography", recipe=Recipe())


def _published(encoder: str | None) -> Suite:
    steps = Pass(rate=2e-5, batch=32)
    recipe = Recipe(
        style=Style(context=Context(exchanges=16, words=256, examples=4), max_tokens=128),
        lora=Lora(rank=8),
        candidates=CandidateSettings(fewest=0, answer_tokens=96),
        preferences=PreferenceSettings(pairs=5),
        sft=steps,
        dpo=Pass(rate=2e-5, batch=1),
    )
    models: dict[str, Any] = {"base": LLAMA, "expander": LLAMA, "baseline": LLAMA}
    setup = Setup(
        source="topiocqa",
        encoder=encoder,
        generator="openai:gpt-3.5-turbo",
        recipe=recipe,
        **models,
    )
    return Suite(setup=setup, ablations=(*REFINEMENTS, *OMISSIONS))


PROFILES = {
    "smoke": Config(
        seeds=1,
        suites={
            "geography": Suite(setup=_SMOKE, elliptical=True, ablations=(*REFINEMENTS, *OMISSIONS))
        },
    ),
    "laptop": Config(
        seeds=1,
        suites={"real": Suite(setup=_REAL, controls=False), "geography": Suite(setup=_GEOGRAPHY)},
    ),
    "full": Config(
        seeds=1,
        suites={
            "real": Suite(setup=_REAL),
            "stress": Suite(setup=_REAL, elliptical=True, ablations=REFINEMENTS),
            "geography": Suite(setup=_GEOGRAPHY, ablations=OMISSIONS),
            "dense": Suite(setup=_GEOGRAPHY.model_copy(update={"encoder": defaults.ENCODER})),
        },
    ),
    "paper": Config(
        seeds=3,
        suites={"bm25": _published(None), "gtr": _published("sentence-transformers/gtr-t5-large")},
    ),
}


def describe_scale(config: Config) -> str:
    def describe(name: str, suite: Suite) -> str:
        setup = suite.setup
        base, retriever = (each.partition("@")[0] for each in (setup.base, setup.encoder or "BM25"))
        cut = ", with training responses cut to a few new words" if suite.elliptical else ""
        return f"{name} tunes {base} for {retriever} on {setup.source}{cut}"

    suites = "; ".join(describe(*each) for each in config.suites.items())
    return (
        f"Suites: {suites}. Every arm is trained with the same candidates and settings, with "
        f"{config.seeds} seed(s), and its last round is tested. Splits share no conversation, and "
        "intervals resample whole conversations. Scores on pools of a few thousand passages cannot "
        "be compared with the paper's, which come from millions."
    )
