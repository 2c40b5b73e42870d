"""Token-by-token decoding of a batch.

The library's own loop keeps finished rows in the batch and copies the whole cache at every step,
which on a CPU is more than half of the time.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import DynamicLayer

from icml26.llm.chat import Sampling

SPARE_TOKENS = 64
FINISHED_SHARE = 0.25  # dropping rows copies the cache, so it waits for this many


class Decoder(Protocol):
    def read(self, tokens: Tensor | None) -> Tensor:
        """Next-token scores (rows, vocabulary), after the prompts or after one more token a row."""

    def keep(self, rows: Tensor) -> None: ...


class Branching:
    """Rows with the same prompt share one row of `decoder`, until they choose different tokens.

    `places` gives each row's. Samples of a confident model mostly agree, so most rows stay shared.
    """

    def __init__(self, decoder: Decoder, places: list[int]) -> None:
        self._decoder, self._places, self._count = decoder, places, max(places) + 1

    def read(self, tokens: Tensor | None) -> Tensor:
        if tokens is not None:
            branches = list(zip(self._places, tokens.tolist(), strict=True))
            distinct = {branch: place for place, branch in enumerate(sorted(set(branches)))}
            parents, chosen = map(list, zip(*distinct, strict=True))
            if parents != list(range(self._count)):
                self._decoder.keep(tokens.new_tensor(parents))
            self._places, self._count = [distinct[each] for each in branches], len(distinct)
            tokens = tokens.new_tensor(chosen)
        return self._decoder.read(tokens)[self._places]

    def keep(self, rows: Tensor) -> None:
        self._places = [self._places[row] for row in rows.tolist()]


def decode(
    decoder: Decoder,
    seeds: Sequence[int],
    sampling: Sampling,
    is_finished: Callable[[list[int]], bool],
) -> list[list[int]]:
    """The tokens written for each row, up to the first at which it is finished."""
    written: list[list[int]] = [[] for _ in seeds]
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    rows, finished, tokens = list(range(len(seeds))), set(), None
    for _ in range(sampling.max_tokens):
        tokens = _choose(decoder.read(tokens), sampling, [generators[row] for row in rows])
        for row, token in zip(rows, tokens.tolist(), strict=True):
            if row not in finished:
                written[row].append(token)
                if is_finished(written[row]):
                    finished.add(row)
        going = [place for place, row in enumerate(rows) if row not in finished]
        if not going:
            break
        if len(going) <= (1 - FINISHED_SHARE) * len(rows):
            decoder.keep(tokens.new_tensor(going))
            rows, tokens = [rows[place] for place in going], tokens[going]
    return written


def _choose(scores: Any, sampling: Sampling, generators: Sequence[torch.Generator]) -> Tensor:
    """A sample is argmax(scores/T + Gumbel noise), with each row's noise from its own seed."""
    if sampling.temperature == 0:
        return scores.argmax(dim=1)
    scores = scores / sampling.temperature
    uniform = torch.stack([torch.rand(scores.shape[1], generator=each) for each in generators])
    noisy = scores - (-uniform.to(scores.device).log()).log()
    if sampling.top_p == 1:
        return noisy.argmax(dim=1)
    return best_in_nucleus(noisy, scores.softmax(dim=1), sampling.top_p)


def best_in_nucleus(values: Tensor, probabilities: Tensor, top_p: float) -> Tensor:
    """Each row's argmax among the tokens whose likelier ones hold less than `top_p` of the mass.

    A token outside rules out all that are less likely, so a few tries find the answer. Sorting the
    vocabulary would cost a small model more than its layers do.
    """
    best = values.argmax(dim=1)
    likelier = probabilities > probabilities.gather(1, best[:, None])
    outside = (probabilities * likelier).sum(dim=1) >= top_p
    if outside.any():
        rest = values[outside].masked_fill(~likelier[outside], -torch.inf)
        best[outside] = best_in_nucleus(rest, probabilities[outside], top_p)
    return best


class RoomyLayer(DynamicLayer):
    """A layer's keys and values, (batch, heads, tokens, d), with room to grow in place."""

    _buffers: tuple[Tensor, ...] = ()
    _view: Tensor | None = None

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not self.is_initialized:
            return super().update(key_states, value_states)
        old: Any = (self.keys, self.values)
        start = old[0].shape[2]
        end = start + key_states.shape[2]
        if self.keys is not self._view or end > self._buffers[0].shape[2]:
            self._buffers = tuple(
                each.new_empty(*each.shape[:2], end + SPARE_TOKENS, each.shape[3]) for each in old
            )
            for buffer, each in zip(self._buffers, old, strict=True):
                buffer[:, :, :start] = each
        for buffer, new in zip(self._buffers, (key_states, value_states), strict=True):
            buffer[:, :, start:end] = new
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        self._view = self.keys
        return self.keys, self.values
