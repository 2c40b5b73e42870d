"""A causal language model as an agent, whose rollouts keep the very tokens that it sampled."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.llm import Message, Sampling
from icml26.llm.chat import Request
from icml26.llm.networks import CausalNetwork, Encoded
from icml26.llm.tuning import save_merged, unfrozen
from icml26.llm.weights import training_dtype
from icml26.onednn import speed_up
from kbqar1.episodes import STOPS, Episode
from kbqar1.prompts import instructions, shown_before

TAIL = 8  # tokens in which a closing tag is looked for
TOKENS_AT_ONCE = 48_000


@dataclass
class Transcript:
    tokens: list[int] = field(default_factory=list)
    own: list[bool] = field(default_factory=list)
    """Which tokens the policy wrote. The others are masked in every loss."""

    def extend(self, tokens: Sequence[int], own: bool) -> None:
        self.tokens += tokens
        self.own += [own] * len(tokens)


class Policy(nn.Module):
    def __init__(self, model: Any, tokenizer: Any, name: str = "the policy") -> None:
        super().__init__()
        speed_up(model)
        self.model, self.tokenizer = model, tokenizer
        self._network = CausalNetwork(name, model, tokenizer)
        self.eval()  # dropout would make the probability ratios noise

    @classmethod
    def load(cls, name: str | Path, device: str) -> "Policy":
        source = HubModel.parse(name)
        if (config := source.load(AutoConfig)).is_encoder_decoder:
            raise UserError(f"{name}: a policy must be a causal model")
        model = source.load_weights(AutoModelForCausalLM, dtype=training_dtype(config, device))
        return cls(model.to(device), source.load(AutoTokenizer), str(name))

    def unfreeze(self, rank: int, seed: int) -> None:
        """Train a LoRA adapter, which `save` merges in; or with rank 0, every weight."""
        self.model = unfrozen(self.model, rank, seed)

    def frozen(self) -> "Policy":
        """A copy to hold later updates against. Weights that are not trained are shared."""
        fixed = {id(weight): weight for weight in self.parameters() if not weight.requires_grad}
        return Policy(copy.deepcopy(self.model, fixed), self.tokenizer).requires_grad_(False)

    def save(self, folder: Path) -> None:
        self.model = save_merged(self.model, self.tokenizer, folder)

    def transcribe(self, episode: Episode, hinted: bool = False) -> Transcript:
        """An episode that someone else played, as this policy would have seen it."""
        transcript = Transcript()
        for number, turn in enumerate(episode.turns):
            transcript.extend(self._shown(episode, number, hinted), own=False)
            transcript.extend(self._tokens(f" {turn.reply.strip()}"), own=turn.taught)
        return transcript

    def play(self, episodes: Sequence[Episode], sampling: Sampling) -> list[Transcript]:
        """Play all the episodes to their ends, a turn of each at a time."""
        transcripts = [Transcript() for _ in episodes]
        seeds = torch.Generator().manual_seed(sampling.seed)
        while going := [place for place, episode in enumerate(episodes) if not episode.done]:
            for place in going:
                episode = episodes[place]
                transcripts[place].extend(self._shown(episode, len(episode.turns)), own=False)
                episode.done = len(transcripts[place].tokens) >= (self._network.context or 10**9)
            going = [place for place in going if not episodes[place].done]
            going.sort(key=lambda place: len(transcripts[place].tokens))
            while going:
                longest = len(transcripts[going[-1]].tokens) + sampling.max_tokens
                size = max(1, TOKENS_AT_ONCE // longest)
                going, batch = going[:-size], going[-size:]
                drawn = torch.randint(2**31, (len(batch),), generator=seeds).tolist()
                prompts = [
                    Encoded(transcripts[p].tokens, [], s) for p, s in zip(batch, drawn, strict=True)
                ]
                written = self._network.write(prompts, sampling, self._is_finished, branching=True)
                for place, tokens in zip(batch, written, strict=True):
                    transcripts[place].extend(tokens, own=True)
                    episodes[place].take(self.tokenizer.decode(tokens, skip_special_tokens=True))
        return transcripts

    def forward(self, batch: Sequence[Transcript]) -> Tensor:
        """log π(token | all before it) of the policy's own tokens, in order: (own tokens,)."""
        ids, own = (
            pad_sequence([torch.tensor(row) for row in rows], True).to(self.model.device)
            for rows in ([each.tokens for each in batch], [each.own for each in batch])
        )
        # Padding is on the right, where causal attention hides it from every real token.
        wanted = own[:, 1:].any(dim=0).nonzero()[:, 0]
        logits = self.model(input_ids=ids, logits_to_keep=wanted, use_cache=False).logits
        own, targets = own[:, wanted + 1], ids[:, wanted + 1]
        return -cross_entropy(logits[own].float(), targets[own], reduction="none")

    def _shown(self, episode: Episode, turn: int, hinted: bool = True) -> list[int]:
        text = shown_before(episode, turn, hinted)
        if turn or episode.rules.terse:
            return self._tokens(text)
        messages = (Message("user", f"{instructions(episode.rules)}\n\n{text}"),)
        return self._network.encode(Request(messages, "")).prompt

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def _is_finished(self, tokens: list[int]) -> bool:
        if tokens[-1] in self._network.ends:
            return True
        if tokens[-1] not in self._closers:
            return False
        tail = self.tokenizer.decode(tokens[-TAIL:])
        return any(stop in tail for stop in STOPS)

    @cached_property
    def _closers(self) -> frozenset[int]:
        """The tokens that can end a tag. Only after these is the text worth decoding."""
        return frozenset(
            number for piece, number in self.tokenizer.get_vocab().items() if ">" in piece
        )
