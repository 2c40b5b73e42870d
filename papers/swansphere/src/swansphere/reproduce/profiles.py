"""The three scales."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from icml26.harness import Profile
from icml26.pinned import MINIATURE
from swansphere.design import Design, Sampling, Sizes
from swansphere.names import Preset
from swansphere.presets import PRESETS, Plan
from swansphere.reproduce.worlds import World


class Config(Profile):
    world: World
    embedded: World
    """Scenes that need no download. SVAC's ablation learns from them."""
    scored: Literal["test", "validation"] = "test"
    plan: Plan
    ablation_steps: PositiveInt
    guidances: tuple[NonNegativeFloat, ...] = Field(default=(1, 1.5, 2.5), min_length=1)
    """Each model gets the best of these on validation scenes."""
    tuning_items: PositiveInt
    items: int = Field(ge=2)
    timed_items: PositiveInt = 12


_FEW = World(sounds="few-phrases", scenes=4, seconds=1)
_TINY = Design(
    text_encoder=MINIATURE,
    rows=16,
    sizes=Sizes(width=16, heads=2, depth=1, local_depth=1),
    sampling=Sampling(steps=2),
)
PROFILES = {
    "smoke": Config(
        seeds=1,
        world=_FEW,
        embedded=_FEW,
        plan=PRESETS[Preset.quick].model_copy(update={"design": _TINY}),
        ablation_steps=2,
        guidances=(1.5,),
        tuning_items=2,
        items=4,
        timed_items=1,
    ),
    "laptop": Config(
        seeds=1,
        world=World(sounds="esc10", scenes=2000),
        embedded=World(sounds="phrases", scenes=1000),
        plan=PRESETS[Preset.laptop],
        ablation_steps=1000,
        tuning_items=32,
        items=128,
    ),
    "paper": Config(
        seeds=1,
        world=World(sounds="sphere360", scenes=103_000, seconds=10),
        embedded=World(sounds="phrases", scenes=2000),
        plan=PRESETS[Preset.paper],
        ablation_steps=50_000,
        tuning_items=200,
        items=3000,
    ),
}


def describe_scale(config: Config) -> str:
    plan, sizes, world = config.plan, config.plan.design.sizes, config.world
    return (
        f"A causal transformer of {sizes.depth} blocks and a local DiT of {sizes.local_depth}, "
        f"of width {sizes.width}, train for {plan.flow.steps:,} steps of {plan.flow.batch} on "
        f"{world.scenes:,} clips of {world.seconds:g} s from {world.sounds}, with a fixed spectral "
        "codec. The whole-clip model gets the same steps, width, depth and video features. SVAC's "
        f"ablation trains for {config.ablation_steps:,} steps on {config.embedded.sounds}. A "
        "simulated scene has one source: a ball whose colour gives its label and whose size its "
        f"loudness, among silent black or white ones. There are {config.items} test clips, of "
        "source recordings that training never met, and intervals resample those recordings. "
        "Angles are the tracking error, in each quarter second. The Fréchet distance is of "
        "cepstral statistics, so it cannot be set beside the paper's."
    )
