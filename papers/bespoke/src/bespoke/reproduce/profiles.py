"""The sizes and models of each profile."""

from typing import Literal

from pydantic import PositiveInt

from bespoke.assistant import Answering
from bespoke.defaults import ENCODER, KEYWORDS, NLI_MODEL, Manner
from bespoke.history import Remembering
from icml26.harness import Profile
from icml26.pinned import FLAN_BASE, FLAN_LARGE, MINIATURE, SMOLLM_360M
from icml26.settings import Settings


class Judging(Settings):
    model: str
    manner: Manner = Manner.written
    nli_model: str | None = None
    """For recall. Without one, the judge looks for the claims."""


class Published(Settings):
    """The paper's own experiments: answers judged on its data, and the judge's agreement."""

    data: Literal["bespoke", "bespoke-example", "none"] = "bespoke"
    assistant: str
    """It is given no search, so it should have its own, as the paper's do."""
    answering: Answering = Answering()
    judging: Judging
    limit: PositiveInt | None = None


class Config(Profile):
    selection_sets: tuple[Literal["ikat", "bespoke-example"], ...] = ("ikat", "bespoke-example")
    choice_set: Literal["prefeval", "bespoke-example"] = "prefeval"
    retriever: str = ENCODER
    expander: str
    reader: str
    """It writes profiles and chooses among options."""
    answering: Answering
    judging: Judging
    published: Published


_SMALL = Answering(memory=Remembering(sessions=2, max_tokens=32), results=3)
_TINY = Answering(memory=Remembering(sessions=2, max_tokens=2), results=2, max_tokens=2)
_UNTRAINED = Judging(model=MINIATURE, manner=Manner.likelihood)
_GPT = Judging(model="openai:gpt-5")
_PUBLISHED = Published(assistant="openai:gpt-4o-search-preview", judging=_GPT)

PROFILES = {
    "smoke": Config(
        seeds=1,
        selection_sets=("bespoke-example",),
        choice_set="bespoke-example",
        retriever=KEYWORDS,
        expander=MINIATURE,
        reader=MINIATURE,
        answering=_TINY,
        judging=_UNTRAINED,
        published=Published(
            data="bespoke-example",
            assistant=MINIATURE,
            answering=_TINY,
            judging=_UNTRAINED,
            limit=2,
        ),
    ),
    "laptop": Config(
        seeds=1,
        expander=SMOLLM_360M,
        reader=FLAN_BASE,
        answering=_SMALL,
        judging=Judging(model=FLAN_LARGE, manner=Manner.likelihood, nli_model=NLI_MODEL),
        published=_PUBLISHED.model_copy(update={"data": "none"}),
    ),
    "paper": Config(
        seeds=1,
        expander="openai:gpt-5",
        reader="openai:gpt-4.1",
        answering=Answering(memory=Remembering(sessions=2)),
        judging=_GPT,
        published=_PUBLISHED,
    ),
}


def describe_scale(config: Config) -> str:
    def named(model: str) -> str:
        return model.partition("@")[0]

    memory = config.answering.memory
    return (
        f"Sessions are ranked by {named(config.retriever)}, and queries expanded by "
        f"{named(config.expander)}. On {config.choice_set}, {named(config.reader)} writes the "
        f"profiles, from {memory.sessions} sessions where they are selected, and picks one of four "
        f"options. Expansions and profiles have at most {memory.max_tokens} tokens. The judge is "
        f"{named(config.judging.model)}, in the {config.judging.manner} manner. Nothing is "
        "trained, and intervals resample whole topics or users."
    )
