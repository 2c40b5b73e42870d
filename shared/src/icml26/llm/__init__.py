"""One client for every language model. Needs the `[llm]` extra; weights load on first use."""

from pathlib import Path

from icml26.files import cache_dir
from icml26.hub import HubModel
from icml26.llm.cache import ReplyCache
from icml26.llm.chat import Message, NoLogProbabilities, Prompt, Reply, Sampling
from icml26.llm.model import LanguageModel

__all__ = [
    "LanguageModel",
    "Message",
    "NoLogProbabilities",
    "Prompt",
    "Reply",
    "Sampling",
    "load_model",
]

SERVER_PREFIX = "openai:"


def load_model(
    name: str, device: str = "auto", batch_size: int = 16, cache: bool | Path = True
) -> LanguageModel:
    """Open a hub id, `id@revision`, a model or adapter folder, or `openai:<model>`.

    `batch_size` is the prompts read together, or the requests in flight to a server.
    `cache` is whether to keep replies on disk, or the file to keep them in.
    """
    default = cache_dir() / "replies.sqlite" if cache else None
    replies = ReplyCache(cache if isinstance(cache, Path) else default)
    if name.startswith(SERVER_PREFIX):
        from icml26.llm.server import ServedModel

        return ServedModel(name, name.removeprefix(SERVER_PREFIX), batch_size, replies)
    from icml26.llm.local import LocalModel

    return LocalModel(name, HubModel.parse(name), device, batch_size, replies)
