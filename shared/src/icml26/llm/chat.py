"""What goes to a language model, and what comes back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from icml26.errors import UserError

Finish = Literal["stop", "length", "refused"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    audio: bytes | None = None
    """A WAV file, for a served model that listens."""


Prompt = str | Sequence[Message]


@dataclass(frozen=True)
class Sampling:
    """Greedy at temperature 0. A reply ends before the first of the `stop` strings."""

    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    stop: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.max_tokens < 1 or self.temperature < 0 or not 0 < self.top_p <= 1:
            raise ValueError("max_tokens is at least 1, temperature at least 0, top_p in (0, 1]")
        if isinstance(self.stop, str) or "" in self.stop:
            raise ValueError("stop is a list of strings, none of them empty")


@dataclass(frozen=True)
class Reply:
    """Only a reply that finished with `stop` is a whole answer."""

    text: str
    finish: Finish

    @property
    def answer(self) -> str:
        """The text without the thinking that some models put before it."""
        return re.sub(r"(?s)^.*</think>|<think>.*", "", self.text).strip()

    def ending_before(self, stops: Sequence[str]) -> "Reply":
        found = [self.text.index(stop) for stop in stops if stop in self.text]
        return Reply(self.text[: min(found)], "stop") if found else self


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    prefill: str
    seed: int = 0
    """Of this request alone, so that a sample does not depend on the rest of its batch."""


Continued = tuple[Request, tuple[str, ...]]
"""A request, and replies to it whose likelihood is wanted."""


class NoLogProbabilities(UserError):
    """The server does not give them, so a caller may sample in their place."""
