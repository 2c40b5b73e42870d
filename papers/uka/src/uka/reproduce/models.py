"""The models that one unit after another uses."""

from functools import lru_cache

from icml26.embedding import Embedder
from icml26.harness import Context, Outcome
from icml26.llm import SERVER_PREFIX, LanguageModel, load_model
from icml26.pinned import MINIATURE
from icml26.settings import Settings
from uka.defaults import BATCH, Language
from uka.wording import prompts


def make_miniature(settings: Settings, context: Context) -> Outcome:
    from icml26.llm.miniature import save_miniature

    save_miniature(context.folder, [*map(str, prompts(Language.en).values())])
    return Outcome({})


@lru_cache(maxsize=3)
def _opened(name: str, device: str) -> LanguageModel:
    """Only a server's replies are worth keeping."""
    return load_model(name, device, BATCH, cache=name.startswith(SERVER_PREFIX))


_embedder = lru_cache(maxsize=2)(Embedder)


def _place(name: str, context: Context) -> str:
    return str(context.needs[0].folder) if name == MINIATURE else name


def model(name: str, context: Context) -> LanguageModel:
    return _opened(_place(name, context), context.device)


def embedder(name: str, context: Context) -> Embedder:
    return _embedder(_place(name, context), context.device)
