"""Generation and scoring of one batch, for causal and for sequence-to-sequence models."""

import copy
import inspect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers import (
    DynamicCache,
    DynamicLayer,
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    StoppingCriteria,
    StoppingCriteriaList,
    TopPLogitsWarper,
)

from icml26.errors import UserError
from icml26.llm.chat import Reply, Request, Sampling


@dataclass(frozen=True)
class Encoded:
    prompt: list[int]
    start: list[int]
    """What a sequence-to-sequence model's decoder has already written."""
    seed: int


class Network(ABC):
    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        self.name, self.model, self.tokenizer = name, model, tokenizer
        own = model.generation_config
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self.ends = sorted({*ends, tokenizer.eos_token_id} - {None})
        self.pad = self.ends[0] if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        # A model's own sampling defaults would silently change what `Sampling` asks for.
        model.generation_config = GenerationConfig(
            eos_token_id=self.ends,
            pad_token_id=self.pad,
            decoder_start_token_id=own.decoder_start_token_id,
        )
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
    def generate(self, batch: Sequence[Encoded], sampling: Sampling) -> list[Reply]:
        inputs, written, room = self._generation_inputs(batch)
        stop = _StopAtText(self.tokenizer, sampling.stop, written)
        noise = _Sampler(sampling, [each.seed for each in batch])
        output = self.model.generate(
            **inputs,
            max_new_tokens=min(sampling.max_tokens, room or sampling.max_tokens),
            logits_processor=LogitsProcessorList([noise] if sampling.temperature else []),
            stopping_criteria=StoppingCriteriaList([stop] if sampling.stop else []),
        )
        return [self._reply(row, written) for row in output.tolist()]

    def _reply(self, row: list[int], written: int) -> Reply:
        end = next((at for at in range(written, len(row)) if row[at] in self.ends), None)
        # A token before the reply is decoded too, as SentencePiece drops a leading space.
        before, whole = (
            self.tokenizer.decode(row[written - 1 : last], skip_special_tokens=True)
            for last in (written, end)
        )
        return Reply(whole.removeprefix(before), "length" if end is None else "stop")

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def _padded(self, rows: Sequence[list[int]], shared: int = 0) -> tuple[Tensor, Tensor]:
        """Ids and mask, (batch, tokens), with the padding after the first `shared` tokens."""
        width = max(map(len, rows))
        ids = [row[:shared] + [self.pad] * (width - len(row)) + row[shared:] for row in rows]
        mask = [[1] * shared + [0] * (width - len(r)) + [1] * (len(r) - shared) for r in rows]
        device = self.model.device
        return torch.tensor(ids, device=device), torch.tensor(mask, device=device)

    def perplexity(self, text: str) -> float:
        raise UserError(f"{self.name}: perplexity needs a causal model")

    @abstractmethod
    def score(self, batch: Sequence[Encoded], options: Sequence[str]) -> Tensor:
        """log P(option | prompt), of shape (batch, options)."""

    @abstractmethod
    def _encode(self, request: Request) -> Encoded: ...

    @abstractmethod
    def _generation_inputs(self, batch: Sequence[Encoded]) -> tuple[dict[str, Any], int, int]:
        """The arguments of `generate`, the tokens before the reply, and the room left (0: any)."""


class CausalNetwork(Network):
    @cached_property
    def _cache_name(self) -> str:
        """transformers renamed this argument within version 5."""
        arguments = inspect.signature(self.model.forward).parameters
        return "cache" if "cache" in arguments else "past_key_values"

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

    def _read_shared(self, batch: Sequence[Encoded]) -> tuple[Tensor, Tensor, Any]:
        """Ids, mask and a cache that holds the tokens with which every prompt begins, read once."""
        rows = [each.prompt for each in batch]
        columns = zip(*(row[:-1] for row in rows), strict=False)
        shared = len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))
        cache = DynamicCache(config=self.model.config)
        # Padding inside a row is exact only where attention has no window and no recurrent state.
        if len(rows) == 1 or not shared or any(type(x) is not DynamicLayer for x in cache.layers):
            return *self._padded(rows), None
        ids, mask = self._padded(rows, shared)
        self.model(ids[:1, :shared], use_cache=True, logits_to_keep=1, **{self._cache_name: cache})
        cache.batch_repeat_interleave(len(rows))
        return ids, mask, cache

    def _generation_inputs(self, batch: Sequence[Encoded]) -> tuple[dict[str, Any], int, int]:
        ids, mask, cache = self._read_shared(batch)
        inputs = {"input_ids": ids, "attention_mask": mask, self._cache_name: cache}
        return inputs, ids.shape[1], self.context - ids.shape[1] if self.context else 0

    @torch.inference_mode()
    def score(self, batch: Sequence[Encoded], options: Sequence[str]) -> Tensor:
        ids, mask, cache = self._read_shared(batch)
        unread = ids if cache is None else ids[:, cache.get_seq_length() :]
        first, cache = self._continue(unread, mask, cache, keep=1)
        columns = []
        for option in options:
            tokens = ids.new_tensor(self._tokens(option)).expand(len(ids), -1)
            log_probs, known = first, tokens[:, :-1]
            if known.numel():
                longer = torch.cat([mask, torch.ones_like(known)], dim=1)
                rest, _ = self._continue(known, longer, copy.deepcopy(cache), known.shape[1])
                log_probs = torch.cat([first, rest], dim=1)
            columns.append(_total(log_probs, tokens))
        return torch.stack(columns, dim=1)

    def _continue(self, ids: Tensor, mask: Tensor, cache: Any, keep: int) -> tuple[Tensor, Any]:
        """Log-probabilities (batch, keep, vocabulary) after the last `keep` ids, and the cache."""
        output = self.model(
            ids,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=keep,
            **{self._cache_name: cache},
        )
        return output.logits.float().log_softmax(-1), output[self._cache_name]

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

    def _generation_inputs(self, batch: Sequence[Encoded]) -> tuple[dict[str, Any], int, int]:
        start, written = self._padded([each.start for each in batch])
        inputs = {"decoder_input_ids": start, "decoder_attention_mask": written}
        return self._encoder_inputs(batch) | inputs, start.shape[1], 0

    def _encoder_inputs(self, batch: Sequence[Encoded]) -> dict[str, Any]:
        rows = {"input_ids": [each.prompt for each in batch]}
        padded = self.tokenizer.pad(rows, padding_side="right", return_tensors="pt", verbose=False)
        return dict(padded.to(self.model.device))

    @torch.inference_mode()
    def score(self, batch: Sequence[Encoded], options: Sequence[str]) -> Tensor:
        inputs = self._encoder_inputs(batch)
        read = self.model.get_encoder()(**inputs)
        columns = []
        for tokens in map(self._tokens, options):
            ids, mask = self._padded([each.start + tokens for each in batch])
            logits = self.model(
                encoder_outputs=read,
                attention_mask=inputs["attention_mask"],
                decoder_input_ids=ids[:, :-1],
                decoder_attention_mask=mask[:, :-1],
            ).logits[:, -len(tokens) :]
            columns.append(_total(logits.float().log_softmax(-1), ids[:, -len(tokens) :]))
        return torch.stack(columns, dim=1)


def _joined(request: Request) -> str:
    return "\n\n".join(message.content for message in request.messages)


def _total(log_probs: Tensor, tokens: Tensor) -> Tensor:
    """Σ_t log_probs[b, t, tokens[b, t]], of shape (batch,)."""
    return log_probs.gather(2, tokens[..., None]).sum(dim=(1, 2))


class _Sampler(LogitsProcessor):
    """Makes greedy decoding sample: argmax(logits/T + Gumbel noise), each row with its own seed."""

    def __init__(self, sampling: Sampling, seeds: Sequence[int]) -> None:
        self._sampling = sampling
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        scores = scores / self._sampling.temperature
        if self._sampling.top_p < 1:
            scores = TopPLogitsWarper(self._sampling.top_p)(input_ids, scores)
        uniform = torch.stack([torch.rand(scores.shape[1], generator=g) for g in self._generators])
        return scores - (-uniform.to(scores.device).log()).log()


class _StopAtText(StoppingCriteria):
    """Unlike the library's criterion, it never matches the end of the prompt."""

    def __init__(self, tokenizer: Any, stops: Sequence[str], written: int) -> None:
        self._tokenizer, self._stops, self._written = tokenizer, stops, written

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        texts = self._tokenizer.batch_decode(
            input_ids[:, self._written :], skip_special_tokens=True
        )
        done = [any(stop in text for stop in self._stops) for text in texts]
        return torch.tensor(done, device=input_ids.device)
