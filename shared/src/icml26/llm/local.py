"""A model whose weights run in this process."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from icml26.hub import HubModel
from icml26.llm.cache import ReplyCache
from icml26.llm.chat import Continued, Reply, Request, Sampling
from icml26.llm.model import LanguageModel

if TYPE_CHECKING:
    from icml26.llm.networks import Network


class LocalModel(LanguageModel):
    """Batches prompts of like length. Cached replies need neither the weights nor torch."""

    def __init__(
        self, name: str, source: HubModel, device: str, batch_size: int, cache: ReplyCache
    ) -> None:
        super().__init__(name, batch_size, cache)
        self._source, self._device = source, device

    @cached_property
    def _network(self) -> "Network":
        from icml26.llm.weights import load_network

        return load_network(self._source, self._device)

    def _version(self) -> str:
        return self._source.version()

    def _generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]:
        encoded = [self._network.encode(request) for request in requests]
        for batch in self._batches([len(each.prompt) for each in encoded]):
            replies = self._network.generate([encoded[index] for index in batch], sampling)
            yield from zip(batch, replies, strict=True)

    def _score(
        self, requests: Sequence[Request], options: Sequence[str]
    ) -> Iterator[tuple[int, list[float]]]:
        encoded = [self._network.encode(request) for request in requests]
        for batch in self._batches([len(each.prompt) for each in encoded]):
            scores = self._network.score([encoded[index] for index in batch], options)
            yield from zip(batch, scores.tolist(), strict=True)

    def _likelihood(self, items: Sequence[Continued]) -> Iterator[tuple[int, list[float]]]:
        encoded = [self._network.encode(request) for request, _ in items]
        for batch in self._batches([len(each.prompt) for each in encoded]):
            replies = [items[index][1] for index in batch]
            scores = self._network.likelihood([encoded[index] for index in batch], replies)
            yield from zip(batch, scores, strict=True)

    def _perplexity(self, texts: Sequence[str]) -> Iterator[tuple[int, float]]:
        return enumerate(map(self._network.perplexity, texts))

    def _batches(self, lengths: Sequence[int]) -> list[list[int]]:
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        size = self.batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]
