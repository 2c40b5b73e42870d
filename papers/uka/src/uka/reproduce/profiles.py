"""The sizes and models of each profile."""

from typing import Literal

from pydantic import PositiveInt

from icml26.harness import Profile
from icml26.pinned import FLAN_LARGE, MINIATURE, SMOLLM_135M, SMOLLM_360M
from icml26.settings import Settings
from uka.agent import Manner
from uka.defaults import EMBEDDERS, Feedback, Language, Method
from uka.learning import Course
from uka.voice import Speech

BASELINES = (Method.plain, Method.principles, Method.random)
ABLATIONS = (Method.no_uncertainty, Method.no_knowledge, Method.no_belief)


class Talks(Settings):
    """Dialogues on one set of scenarios."""

    train: PositiveInt
    test: PositiveInt
    user: str
    critic: str
    embedder: str = EMBEDDERS[Language.en]
    agent: Manner = Manner()
    course: Course = Course()
    learning_together: PositiveInt = 5
    """Training dialogues in step: few, so that later ones begin with what earlier ones learnt."""


class Contest(Settings):
    talks: Talks
    rivals: tuple[Method, ...]
    second: bool = False
    """Whether the second backbone meets plain prompting here."""


class Mechanisms(Settings):
    """Tests on recorded dialogues. The stand-in is made of the example, to run the code."""

    data: Literal["real", "stand-in"] = "real"
    each_pair: PositiveInt = 2
    """ESConv dialogues for each pair of problem and emotion."""
    messages: PositiveInt = 4
    rated: PositiveInt = 80
    """FailedESConv dialogues."""
    critic: str
    embedder: str = EMBEDDERS[Language.en]
    agent: Manner = Manner()


class Config(Profile):
    backbone: str
    second: str
    contests: dict[Literal["example", "esconv", "sentient"], Contest]
    mechanisms: Mechanisms


_TINY = Manner(speech=Speech(tokens=2), imagined=1)
_SMOKE = Talks(
    train=2,
    test=2,
    user=MINIATURE,
    critic=MINIATURE,
    embedder=MINIATURE,
    agent=_TINY,
    course=Course(turns=2),
)
_BRIEF = Manner(contrast=False, imagined=2, lessons=3, speech=Speech(tokens=24))
_SHORT = Talks(
    train=10,
    test=10,
    user=SMOLLM_360M,
    critic=FLAN_LARGE,
    agent=_BRIEF,
    course=Course(turns=3, together=10, feedback=Feedback.critic),
)
_LAPTOP = Config(
    seeds=1,
    backbone=SMOLLM_135M,
    second=SMOLLM_360M,
    contests={
        "esconv": Contest(talks=_SHORT, rivals=BASELINES),
        "example": Contest(talks=_SHORT.model_copy(update={"train": 5}), rivals=(Method.plain,)),
    },
    mechanisms=Mechanisms(critic=FLAN_LARGE, agent=_BRIEF),
)
_EVERYTHING = Contest(talks=_SHORT, rivals=(*BASELINES, *ABLATIONS), second=True)
_GPT, _DEEPSEEK = "openai:gpt-4o", "openai:deepseek-v3"
_ESCONV = Talks(train=50, test=150, user=_GPT, critic=_GPT)
_SENTIENT = Talks(
    train=20,
    test=80,
    user=_DEEPSEEK,
    critic=_DEEPSEEK,
    embedder=EMBEDDERS[Language.zh],
    agent=Manner.usual(Language.zh),
)


def _everything(talks: Talks) -> Contest:
    return _EVERYTHING.model_copy(update={"talks": talks})


PROFILES = {
    "smoke": Config(
        seeds=1,
        backbone=MINIATURE,
        second=MINIATURE,
        contests={"example": _everything(_SMOKE)},
        mechanisms=Mechanisms(
            data="stand-in", messages=2, rated=4, critic=MINIATURE, embedder=MINIATURE, agent=_TINY
        ),
    ),
    "laptop": _LAPTOP,
    "full": _LAPTOP.model_copy(update={"contests": {**_LAPTOP.contests, "esconv": _EVERYTHING}}),
    "paper": Config(
        seeds=1,
        backbone="Qwen/Qwen3-32B",
        second="openai/gpt-oss-120b",
        contests={
            "example": Contest(
                talks=Talks(train=12, test=12, user=_GPT, critic=_GPT), rivals=BASELINES
            ),
            "esconv": _everything(_ESCONV),
            "sentient": _everything(_SENTIENT),
        },
        mechanisms=Mechanisms(each_pair=10, messages=8, rated=156, critic=_GPT),
    ),
}


def describe_scale(config: Config) -> str:
    def named(model: str) -> str:
        return model.partition("@")[0]

    second = any(each.second for each in config.contests.values())
    sentences = [
        f"The agent is {named(config.backbone)}"
        + f", and the second backbone {named(config.second)}" * second
        + "."
    ]
    for name, contest in config.contests.items():
        talks = contest.talks
        turns = f" of at most {talks.course.turns} turns" * bool(talks.course.turns)
        sentences.append(
            f"On {name}, each method has {talks.train} training and {talks.test} test "
            f"dialogues{turns}, with {named(talks.user)} as the user and {named(talks.critic)} "
            "as the critic."
        )
    return " ".join([*sentences, "Intervals resample whole dialogues."])
