"""What every language model offers, and the caching that they share."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from icml26 import log
from icml26.llm.cache import ReplyCache
from icml26.llm.chat import Continued, Message, Prompt, Reply, Request, Sampling

Item = TypeVar("Item", Request, Continued, str)


class LanguageModel(ABC):
    """Results come back in the order asked. All but refusals are cached as they come."""

    def __init__(self, name: str, batch_size: int, cache: ReplyCache) -> None:
        self.name, self.batch_size, self._cache = name, batch_size, cache

    @cached_property
    def version(self) -> str:
        """The hub commit, the folder's digest, or the server's address."""
        return self._version()

    def generate(
        self,
        prompts: Sequence[Prompt],
        sampling: Sampling | None = None,
        prefill: str | Sequence[str] = "",
    ) -> list[Reply]:
        """Reply to each prompt. A reply goes on from `prefill`, which is not part of its text.

        A prompt given several times gets a different sample each time.
        """
        settings = sampling or Sampling()
        requests = _requests(prompts, prefill)
        if settings.temperature > 0:
            requests = list(_seeded(requests, settings.seed))

        def replies(missing: Sequence[Request]) -> Iterator[tuple[int, Any]]:
            for index, reply in self._generate(missing, settings):
                yield index, asdict(reply.ending_before(settings.stop))

        return [Reply(**saved) for saved in self._cached(asdict(settings), requests, replies)]

    def score_options(
        self, prompts: Sequence[Prompt], options: Sequence[str], prefill: str | Sequence[str] = ""
    ) -> NDArray[np.float64]:
        """log P(the reply begins with the option), normalised over the options.

        The shape is (prompts, options).
        """
        if isinstance(options, str) or len(set(filter(None, options))) != max(len(options), 2):
            raise ValueError("options are two or more different strings, none of them empty")
        rows = self._cached(
            list(options), _requests(prompts, prefill), lambda new: self._score(new, options)
        )
        scores = np.array(rows, dtype=np.float64).reshape(len(rows), len(options))
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def likelihood(
        self, prompts: Sequence[Prompt], replies: Sequence[Sequence[str]], prefill: str = ""
    ) -> list[NDArray[np.float64]]:
        """The mean log P(token | prompt, earlier tokens) of each of a prompt's own replies.

        A server must give vLLM's `prompt_logprobs`, or else this raises `NoLogProbabilities`.
        """
        if any(isinstance(own, str) or not own or not all(map(str.strip, own)) for own in replies):
            raise ValueError("each prompt has a list of replies, none of them blank")
        items = list(zip(_requests(prompts, prefill), map(tuple, replies), strict=True))
        return [np.array(row) for row in self._cached("likelihood", items, self._likelihood)]

    def perplexity(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """exp(−mean log P(token | earlier tokens)) of each text, for a local causal model."""
        return np.array(self._cached("perplexity", texts, self._perplexity), dtype=np.float64)

    def _cached(
        self,
        task: Any,
        items: Sequence[Item],
        compute: Callable[[Sequence[Item]], Iterator[tuple[int, Any]]],
    ) -> list[Any]:
        keys = [_digest([self.version, task, item]) for item in items]
        known = {key: self._cache.get(key) for key in keys}
        missing = {key: item for key, item in zip(keys, items, strict=True) if known[key] is None}
        if missing:
            missing_keys = list(missing)
            with log.progress(self.name, len(missing)) as advance:
                for index, value in compute(list(missing.values())):
                    known[missing_keys[index]] = value
                    if not (isinstance(value, dict) and value["finish"] == "refused"):
                        self._cache.put(missing_keys[index], value)
                    advance(1)
        return [known[key] for key in keys]

    # Each of these yields (position, result), in any order.

    @abstractmethod
    def _generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]: ...

    @abstractmethod
    def _score(
        self, requests: Sequence[Request], options: Sequence[str]
    ) -> Iterator[tuple[int, list[float]]]: ...

    @abstractmethod
    def _likelihood(self, items: Sequence[Continued]) -> Iterator[tuple[int, list[float]]]: ...

    @abstractmethod
    def _perplexity(self, texts: Sequence[str]) -> Iterator[tuple[int, float]]: ...

    @abstractmethod
    def _version(self) -> str: ...


def _requests(prompts: Sequence[Prompt], prefill: str | Sequence[str]) -> list[Request]:
    if isinstance(prompts, str):
        raise TypeError("prompts is a list of prompts, not one string")
    prefills = [prefill] * len(prompts) if isinstance(prefill, str) else prefill
    return [
        Request((Message("user", prompt),) if isinstance(prompt, str) else tuple(prompt), start)
        for prompt, start in zip(prompts, prefills, strict=True)
    ]


def _seeded(requests: Sequence[Request], seed: int) -> Iterator[Request]:
    seen: Counter[Request] = Counter()
    for request in requests:
        seen[request] += 1
        yield replace(request, seed=int(_digest([seed, seen[request], request])[:7], 16))


def _digest(value: Any) -> str:
    def plain(item: Request | bytes) -> Any:
        return hashlib.sha256(item).hexdigest() if isinstance(item, bytes) else asdict(item)

    return hashlib.sha256(json.dumps(value, default=plain).encode()).hexdigest()
