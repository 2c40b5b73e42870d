"""The rewriter as it is trained: a causal or sequence-to-sequence model with a LoRA adapter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from icml26.hub import HubModel, loading
from icml26.llm.chat import Message, Request
from icml26.llm.networks import CausalNetwork, Seq2SeqNetwork
from icml26.llm.weights import fuse_gelu, training_dtype
from icml26.onednn import speed_up
from icml26.settings import Settings

IGNORED = -100

Reader = Callable[[list[int], Tensor], Tensor]
"""From the place of each reply's prompt, and the replies' tokens, to the replies' logits."""


class Lora(Settings):
    rank: PositiveInt = 16
    layers: str = "all-linear"
    """Or a regular expression for the names of the layers to adapt."""


@dataclass(frozen=True)
class Example:
    """A prompt and some replies to it, in tokens."""

    prompt: list[int]
    replies: list[list[int]]


class Policy(nn.Module):
    def __init__(self, base: str, adapter: Path | None, lora: Lora, device: torch.device) -> None:
        """Go on from the adapter in a folder, or start a new one."""
        super().__init__()
        source = HubModel.parse(base)
        own = source.load(AutoConfig)
        self.seq2seq = own.is_encoder_decoder
        model = source.load_weights(
            AutoModelForSeq2SeqLM if self.seq2seq else AutoModelForCausalLM,
            dtype=training_dtype(own, device.type),
        )
        kind = Seq2SeqNetwork if self.seq2seq else CausalNetwork
        self._network = kind(base, model, source.load(AutoTokenizer))
        with loading(str(adapter or base)):
            if adapter:
                self.model: Any = PeftModel.from_pretrained(model, adapter, is_trainable=True)
            else:
                config = LoraConfig(
                    r=lora.rank, lora_alpha=2 * lora.rank, target_modules=lora.layers
                )
                self.model = get_peft_model(model, config, revision=source.revision)
        fuse_gelu(self.model)
        speed_up(self.model)
        self.to(device).eval()  # dropout would make DPO's ratios noise

    def save(self, folder: Path) -> None:
        with loading(str(folder)):
            self.model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # an empty model card

    def example(self, prompt: str, replies: Sequence[str]) -> Example:
        """The prompt is tokenised by the code that will later generate from it."""
        tokenizer = self._network.tokenizer
        tokens = tokenizer(list(replies), add_special_tokens=False)["input_ids"]
        encoded = self._network.encode(Request((Message("user", prompt),), ""))
        return Example(encoded.prompt, [[*each, tokenizer.eos_token_id] for each in tokens])

    def forward(self, batch: Sequence[Example]) -> Tensor:
        """log π(reply | prompt) of every reply in the batch, in order. The shape is (replies,)."""
        prompts = [example.prompt for example in batch]
        read = self._encode(prompts) if self.seq2seq else partial(self._continue, prompts)
        owners = [place for place, example in enumerate(batch) for _ in example.replies]
        replies = [reply for example in batch for reply in example.replies]
        # An expansion is several times as long as a rewrite, so two groups pad far less than one.
        order, totals = torch.tensor(list(map(len, replies))).argsort(stable=True), []
        for group in (half.tolist() for half in order.chunk(2)):
            targets = self._padded([replies[place] for place in group], IGNORED)
            logits = read([owners[place] for place in group], targets.clamp(min=0)).float()
            losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
            totals.append(-losses.view_as(targets).sum(dim=1))
        return torch.cat(totals)[order.argsort()]

    def _encode(self, prompts: Sequence[list[int]]) -> Reader:
        """Each prompt is encoded once for all its replies."""
        ids = self._padded(prompts, IGNORED)
        mask = ids != IGNORED
        states = self.model.get_encoder()(ids.clamp(min=0), attention_mask=mask).last_hidden_state
        return partial(self._decode, states, mask)

    def _decode(self, states: Tensor, mask: Tensor, owners: list[int], replies: Tensor) -> Tensor:
        opening = torch.full_like(
            replies[:, :1], self.model.generation_config.decoder_start_token_id
        )
        return self.model(
            encoder_outputs=(states[owners],),
            attention_mask=mask[owners],
            decoder_input_ids=torch.cat([opening, replies[:, :-1]], dim=1),
            use_cache=False,
        ).logits

    def _continue(self, prompts: Sequence[list[int]], owners: list[int], replies: Tensor) -> Tensor:
        """Prompts are padded on the left, so that only the replies' logits need computing."""
        ids = torch.cat([self._padded(prompts, IGNORED, "left")[owners], replies[:, :-1]], dim=1)
        mask = (ids != IGNORED).long()
        return self.model(
            input_ids=ids.clamp(min=0),
            attention_mask=mask,
            position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0),
            logits_to_keep=replies.shape[1],
            use_cache=False,
        ).logits

    def _padded(self, rows: Sequence[list[int]], value: int, side: str = "right") -> Tensor:
        padded = pad_sequence(list(map(torch.tensor, rows)), True, value, side)
        return padded.to(self.model.device)
