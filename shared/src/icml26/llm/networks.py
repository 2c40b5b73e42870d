"""Generation and scoring of one batch, for causal and for sequence-to-sequence models."""

import copy
import inspect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from icml26.errors import UserError
from icml26.llm.chat import Reply, Request, Sampling
from icml26.llm.decoding import Branching, RoomyLayer, decode


@dataclass(frozen=True)
class Encoded:
    prompt: list[int]
    start: list[int]
    """What a sequence-to-sequence model's decoder has already written."""
    seed: int


@dataclass
class Reading:
    """A batch part-way through a model's decoder."""

    model: Any
    unread: Tensor
    """(rows, tokens): the end of the prompts, which the cache does not hold yet."""
    mask: Tensor
    """(rows, tokens), over all of the prompts."""
    cache: Any = None
    encoded: tuple[Tensor, Tensor] | None = None
    """A sequence-to-sequence model's encoder states, and their mask."""

    def log_probs(self, tokens: Tensor | None, keep: int) -> Tensor:
        """Read the prompts, or `tokens` after them. The shape is (rows, keep, vocabulary)."""
        ids = self.unread if tokens is None else tokens
        if tokens is not None:
            self.mask = torch.cat([self.mask, torch.ones_like(tokens)], dim=1)
        if self.encoded:
            inputs: dict[str, Any] = {
                "encoder_outputs": self.encoded[:1],
                "attention_mask": self.encoded[1],
                "decoder_input_ids": ids,
                "decoder_attention_mask": self.mask,
            }
        else:
            inputs = {
                "input_ids": ids,
                "attention_mask": self.mask,
                "position_ids": (self.mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :],
                "logits_to_keep": keep,
            }
        # transformers renamed this argument within version 5.
        renamed = "cache" in inspect.signature(self.model.forward).parameters
        name = "cache" if renamed else "past_key_values"
        output = self.model(**inputs, **{name: self.cache}, use_cache=True)
        self.cache = output[name]
        return output.logits[:, -keep:].float().log_softmax(-1)

    def read(self, tokens: Tensor | None) -> Tensor:
        return self.log_probs(None if tokens is None else tokens[:, None], keep=1)[:, 0]

    def branch(self) -> "Reading":
        """A copy that can read on apart. What attends to an encoder never changes, so is shared."""
        fixed = getattr(self.cache, "cross_attention_cache", None)
        return replace(self, cache=copy.deepcopy(self.cache, {id(fixed): fixed}))

    def keep(self, rows: Tensor) -> None:
        self.cache.reorder_cache(rows)
        self.mask = self.mask[rows]
        self.encoded = self.encoded and (self.encoded[0][rows], self.encoded[1][rows])


class Network(ABC):
    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        self.name, self.model, self.tokenizer = name, model, tokenizer
        own = model.generation_config.eos_token_id
        self.ends = sorted(
            {*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id} - {None}
        )
        self.pad = self.ends[0] if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        self.context: int | None = getattr(model.config, "max_position_embeddings", None)

    def encode(self, request: Request) -> Encoded:
        if any(message.audio for message in request.messages):
            raise UserError(f"{self.name}: only a served model (openai:<model>) takes audio")
        encoded = self._encode(request)
        if self.context and len(encoded.prompt) >= self.context:
            raise UserError(
                f"{self.name}: a prompt of {len(encoded.prompt):,} tokens is past "
                f"the model's context of {self.context:,}"
            )
        return encoded

    @torch.inference_mode()
    def write(
        self,
        batch: Sequence[Encoded],
        sampling: Sampling,
        is_finished: Callable[[list[int]], bool],
        branching: bool = False,
    ) -> list[list[int]]:
        """The very tokens that were chosen, which training on samples needs.

        `branching` pays where each prompt is sampled several times and the samples often agree.
        """
        keys = [(*each.prompt, -1, *each.start) for each in batch]
        distinct = dict(zip(keys, batch, strict=True))
        reading = self._begin(list(distinct.values()) if branching else batch)
        if self.context:
            room = self.context - reading.mask.shape[1]
            sampling = replace(sampling, max_tokens=min(sampling.max_tokens, room))
        places = {key: place for place, key in enumerate(distinct)}
        decoder = Branching(reading, [places[key] for key in keys]) if branching else reading
        return decode(decoder, [each.seed for each in batch], sampling, is_finished)

    def generate(self, batch: Sequence[Encoded], sampling: Sampling) -> list[Reply]:
        def is_finished(tokens: list[int]) -> bool:
            text = self._text(tokens) if sampling.stop else ""
            return tokens[-1] in self.ends or any(stop in text for stop in sampling.stop)

        repeated = len({(*each.prompt, -1, *each.start) for each in batch}) < len(batch)
        replies, written = [], self.write(batch, sampling, is_finished, branching=repeated)
        for each, tokens in zip(batch, written, strict=True):
            # The token before the reply is decoded too, as SentencePiece drops a leading space.
            before, ended = (each.start or each.prompt)[-1:], tokens[-1] in self.ends
            text = self._text(before + (tokens[:-1] if ended else tokens))
            replies.append(
                Reply(text.removeprefix(self._text(before)), "stop" if ended else "length")
            )
        return replies

    @torch.inference_mode()
    def score(self, batch: Sequence[Encoded], options: Sequence[str]) -> Tensor:
        """log P(option | prompt), of shape (batch, options). The prompts are read once."""
        reading = self._begin(batch)
        first, columns = reading.log_probs(None, keep=1), []
        for option in options:
            tokens = reading.mask.new_tensor(self._tokens(option)).expand(len(batch), -1)
            log_probs = first
            if (known := tokens[:, :-1]).numel():
                later = reading.branch().log_probs(known, known.shape[1])
                log_probs = torch.cat([first, later], dim=1)
            columns.append(_total(log_probs, tokens))
        return torch.stack(columns, dim=1)

    @torch.inference_mode()
    def likelihood(
        self, batch: Sequence[Encoded], replies: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """The mean log-probability of the tokens of each prompt's replies."""
        reading = self._begin(batch)
        first, scores = reading.log_probs(None, keep=1), []
        for column in itertools.zip_longest(*replies, fillvalue=""):
            rows = [self._tokens(reply) or [self.pad] for reply in column]
            tokens, mask = self._padded(rows, max(map(len, rows)))
            if self.context and reading.mask.shape[1] + tokens.shape[1] > self.context:
                raise UserError(f"{self.name}: a prompt and its reply pass the model's context")
            chosen = first.gather(2, tokens[:, :1, None])
            if (known := tokens[:, :-1]).numel():
                later = reading.branch().log_probs(known, known.shape[1])
                chosen = torch.cat([chosen, later.gather(2, tokens[:, 1:, None])], dim=1)
            scores.append((chosen[..., 0] * mask).sum(dim=1) / mask.sum(dim=1))
        table = torch.stack(scores, dim=1).tolist()
        return [row[: len(own)] for row, own in zip(table, replies, strict=True)]

    def perplexity(self, text: str) -> float:
        raise UserError(f"{self.name}: perplexity needs a causal model")

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def _text(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def _padded(self, rows: Sequence[list[int]], shared: int = 0) -> tuple[Tensor, Tensor]:
        """Ids and mask, (batch, tokens), padded after each row's first `shared` tokens."""
        width = max(map(len, rows))
        ids = [row[:shared] + [self.pad] * (width - len(row)) + row[shared:] for row in rows]
        mask = [
            [1] * len(r[:shared]) + [0] * (width - len(r)) + [1] * len(r[shared:]) for r in rows
        ]
        device = self.model.device
        return torch.tensor(ids, device=device), torch.tensor(mask, device=device)

    @abstractmethod
    def _encode(self, request: Request) -> Encoded: ...

    @abstractmethod
    def _begin(self, batch: Sequence[Encoded]) -> Reading: ...


class CausalNetwork(Network):
    def _encode(self, request: Request) -> Encoded:
        if self.tokenizer.chat_template:
            turns = [{"role": each.role, "content": each.content} for each in request.messages]
            text = self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            tokens = self._tokens(text + request.prefill)
        else:
            tokens = self.tokenizer(_joined(request) + request.prefill, verbose=False).input_ids
        return Encoded(tokens or self.ends[:1], [], request.seed)

    def _begin(self, batch: Sequence[Encoded]) -> Reading:
        """The tokens with which every prompt begins are read once."""
        rows, cache = [each.prompt for each in batch], DynamicCache(config=self.model.config)
        # Padding inside a row is exact only where attention has no window and no recurrent state.
        if any(type(layer) is not DynamicLayer for layer in cache.layers):
            return Reading(self.model, *self._padded(rows))
        cache.layers = [RoomyLayer() for _ in cache.layers]
        columns = zip(*(row[:-1] for row in rows), strict=False)
        shared = len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))
        ids, mask = self._padded(rows, shared)
        if shared:
            Reading(self.model, ids[:1, :shared], mask[:1, :shared], cache).read(None)
            cache.batch_repeat_interleave(len(rows))
        return Reading(self.model, ids[:, shared:], mask, cache)

    @torch.inference_mode()
    def perplexity(self, text: str) -> float:
        """A text longer than the context is read in consecutive windows."""
        opening = self.tokenizer.bos_token_id
        tokens = [self.ends[0] if opening is None else opening, *self._tokens(text)]
        if len(tokens) == 1:
            raise ValueError("an empty text has no perplexity")
        ids = torch.tensor([tokens], device=self.model.device)
        step, total = self.context or len(tokens), 0.0
        for start in range(0, len(tokens) - 1, step):
            window = ids[:, start : start + step + 1]
            log_probs = self.model(window[:, :-1]).logits.float().log_softmax(-1)
            total += _total(log_probs, window[:, 1:]).item()
        return torch.tensor(-total / (len(tokens) - 1)).exp().item()


class Seq2SeqNetwork(Network):
    def _encode(self, request: Request) -> Encoded:
        prompt = self.tokenizer(_joined(request), verbose=False).input_ids
        opening = self.model.generation_config.decoder_start_token_id
        return Encoded(prompt, [opening, *self._tokens(request.prefill)], request.seed)

    def _begin(self, batch: Sequence[Encoded]) -> Reading:
        """A prompt that is sampled several times is encoded once."""
        places: dict[tuple[int, ...], int] = {}
        rows = [places.setdefault(tuple(each.prompt), len(places)) for each in batch]
        ids, mask = self._padded([list(prompt) for prompt in places], max(map(len, places)))
        states = self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        starts = self._padded([each.start for each in batch])
        return Reading(self.model, *starts, encoded=(states[rows], mask[rows]))


def _joined(request: Request) -> str:
    return "\n\n".join(message.content for message in request.messages)


def _total(log_probs: Tensor, tokens: Tensor) -> Tensor:
    """Σ_t log_probs[b, t, tokens[b, t]], of shape (batch,)."""
    return log_probs.gather(2, tokens[..., None]).sum(dim=(1, 2))
