"""A causal language model that replies to items, and scores the tokens of its replies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from icml26.errors import UserError
from icml26.llm import Sampling
from icml26.llm.networks import CausalNetwork, Encoded
from icml26.llm.tuning import save_merged, unfrozen
from icml26.onednn import speed_up
from robusttom.items import Item
from robusttom.prompts import model_reply, prompt_for

TOKENS_AT_ONCE = 24_000


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    vision: Mapping[str, Tensor] = field(default_factory=dict)
    """What else a vision-language model's processor made of the item."""


Sample = tuple[Prompt, list[int]]
"""A prompt, and the tokens of a reply to it."""


def as_chat(templated: Any, content: Any, thinking: bool) -> str:
    """Some templates open the <think> tag themselves. A reply here writes its own, or has none."""
    # A processor warns, at every call, of a setting that its template does not read.
    switch = (
        {"enable_thinking": thinking} if "enable_thinking" in str(templated.chat_template) else {}
    )
    text = templated.apply_chat_template(
        [{"role": "user", "content": content}],
        tokenize=False,
        add_generation_prompt=True,
        **switch,
    )
    if not text.rstrip().endswith("<think>"):
        return text
    return text.rstrip().removesuffix("<think>") if thinking else f"{text}</think>\n\n"


class Policy(nn.Module):
    def __init__(self, model: Any, tokenizer: Any, terse: bool, name: str = "the model") -> None:
        super().__init__()
        speed_up(model)
        self.model, self.tokenizer, self.terse, self.name = model, tokenizer, terse, name
        self.processor = tokenizer
        self.context = getattr(model.config.get_text_config(), "max_position_embeddings", 10**9)
        self._network = CausalNetwork(name, model, tokenizer)
        self.eval()  # dropout would make the probability ratios noise

    def unfreeze(self, rank: int, seed: int) -> None:
        self.model = unfrozen(self.model, rank, seed)

    def save(self, folder: Path) -> None:
        """In float32, as an adapter's small changes would round away in bfloat16."""
        self.model = save_merged(self.model.cpu().float(), self.processor, folder)

    def text_for(self, item: Item, thinking: bool) -> str:
        if item.images:
            raise UserError(f"{self.name}: cannot see the images of item {item.id}")
        text = prompt_for(item, thinking, self.terse)
        if not self.tokenizer.chat_template:
            return text if self.terse else f"{self.tokenizer.bos_token or ''}{text}\n"
        return as_chat(self.tokenizer, text, thinking)

    def prompt(self, item: Item, thinking: bool) -> Prompt:
        return self._fitting(item, Prompt(self._tokens(self.text_for(item, thinking))))

    def example(self, item: Item, thinking: bool) -> Sample:
        """The right reply, to be imitated."""
        reply = self._tokens(model_reply(item, thinking, self.terse))
        return self._fitting(item, self.prompt(item, thinking), len(reply) + 1), [
            *reply,
            self.tokenizer.eos_token_id,
        ]

    def text_of(self, reply: list[int]) -> str:
        """Special tokens are kept, as some models' <think> is one."""
        ended = reply[-1] in self._network.ends
        return self.tokenizer.decode(reply[:-1] if ended else reply)

    def write(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[list[int]]:
        """The tokens of a reply to each prompt."""
        longest = max(len(prompt.tokens) for prompt in prompts) + sampling.max_tokens
        # Near the end of the context, one long prompt would cut short its whole batch's replies.
        size = max(1, TOKENS_AT_ONCE // longest) if longest <= self.context else 1
        seeds, replies = torch.Generator().manual_seed(sampling.seed), []
        for batch in self.batches(prompts, size):
            drawn = torch.randint(2**31, (len(batch),), generator=seeds).tolist()
            replies += self._write(prompts[batch.start : batch.stop], drawn, sampling)
        return replies

    def batches(self, prompts: Sequence[Prompt], size: int) -> Iterator[range]:
        """Runs of prompts that the model can read together."""
        return (range(len(prompts))[at : at + size] for at in range(0, len(prompts), size))

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        """log π(token | all before it) of the replies' tokens, in order: (reply tokens,)."""
        batches = self.batches([prompt for prompt, _ in samples], len(samples))
        return torch.cat([self._log_probs(samples[each.start : each.stop]) for each in batches])

    def _log_probs(self, samples: Sequence[Sample]) -> Tensor:
        rows = [prompt.tokens + reply for prompt, reply in samples]
        marks = [[False] * len(prompt.tokens) + [True] * len(reply) for prompt, reply in samples]
        ids, own = (
            pad_sequence([torch.tensor(row) for row in each], True).to(self.model.device)
            for each in (rows, marks)
        )
        # Padding is on the right, where causal attention hides it from every real token.
        wanted = own[:, 1:].any(dim=0).nonzero()[:, 0]
        seen = self._seen([prompt for prompt, _ in samples], ids)
        logits = self.model(input_ids=ids, **seen, logits_to_keep=wanted, use_cache=False).logits
        own, targets = own[:, wanted + 1], ids[:, wanted + 1]
        return -cross_entropy(logits[own].float(), targets[own], reduction="none")

    def _write(
        self, prompts: Sequence[Prompt], seeds: list[int], sampling: Sampling
    ) -> list[list[int]]:
        batch = [Encoded(each.tokens, [], seed) for each, seed in zip(prompts, seeds, strict=True)]
        ends = self._network.ends
        return self._network.write(batch, sampling, lambda said: said[-1] in ends, branching=True)

    def _seen(self, prompts: Sequence[Prompt], ids: Tensor) -> dict[str, Tensor]:
        return {}

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def _fitting(self, item: Item, prompt: Prompt, reply: int = 1) -> Prompt:
        if (size := len(prompt.tokens) + reply) > self.context:
            raise UserError(
                f"{self.name}: item {item.id} takes {size:,} tokens, "
                f"past the model's context of {self.context:,}"
            )
        return prompt
