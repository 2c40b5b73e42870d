"""The language-model bridge: audio tokens, projected, come before the text of a frozen model."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from audiomosaic.embedding import heard_columns
from audiomosaic.model import BridgeLayout, Model
from audiomosaic.optimisation import adamw, combine_gradients, share_of, shuffled, take_step
from icml26 import log
from icml26.hub import HubModel
from icml26.launching import start_accelerator
from icml26.llm.packing import pack_linear_layers, packing_pays
from icml26.settings import Settings

LONGEST_CAPTION = 64
IGNORED = -100


class Bridging(Settings):
    language_model: str = "distilbert/distilgpt2"
    tokens: PositiveInt = 4
    """A sound is pooled over frequency, and over time into this many tokens."""
    prompt: str = ""
    """Text between the audio and the caption."""
    epochs: PositiveInt = 3
    batch: int = Field(default=8, ge=2)
    rate: PositiveFloat = 0.03


class LanguageModel:
    """A frozen causal model that is given embeddings."""

    def __init__(self, reference: str, device: str) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer  # takes seconds

        source = HubModel.parse(reference)
        self.name = source.name if source.is_folder else f"{source.name}@{source.version()}"
        self.tokenizer: Any = source.load(AutoTokenizer)
        precision = torch.float32 if device == "cpu" else "auto"
        network = source.load_weights(AutoModelForCausalLM, dtype=precision)
        self.network: Any = network.to(device).eval().requires_grad_(False)
        if device == "cpu" and packing_pays():
            pack_linear_layers(self.network, two_way=True)
        # A frozen model ends a line far more readily than a text.
        self.end = self.ids("\n")[-1]
        words = self.network.get_input_embeddings().weight
        self.width, self.scale = words.shape[1], words[:4096].float().std().item()

    def ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def embedded(self, ids: Tensor) -> Tensor:
        return self.network.get_input_embeddings()(ids.to(self.network.device))

    def prefix(self, model: Model, tokens: Tensor) -> Tensor:
        """(B, K, D) to the audio's embeddings followed by the prompt's.

        A start token comes first, since a model's first position draws attention of its own.
        """
        assert model.config.bridge is not None
        audio = self.scale * model.bridge(tokens.flatten(0, 1)).unflatten(0, tokens.shape[:2])
        start = self.end if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id
        ids = torch.tensor([start, *self.ids(model.config.bridge.prompt)])
        words = self.embedded(ids).expand(len(audio), -1, -1)
        return torch.cat([words[:, :1], audio.to(words), words[:, 1:]], 1)

    def surprise(self, prefix: Tensor, texts: Sequence[str]) -> Tensor:
        """−log p of each token of each text and its end, (B, longest), with 0 for padding."""
        rows = [
            torch.tensor([*self.ids(f" {' '.join(text.split())}")[:LONGEST_CAPTION], self.end])
            for text in texts
        ]
        targets = nn.utils.rnn.pad_sequence(rows, True, IGNORED).to(prefix.device)
        inputs = torch.cat([prefix, self.embedded(targets[:, :-1].clamp_min(0))], 1)
        # Padding comes last, so causal attention needs no mask.
        found = self.network(inputs_embeds=inputs, use_cache=False, logits_to_keep=targets.shape[1])
        logits = found.logits[:, -targets.shape[1] :].float()
        losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return losses.view_as(targets)


def audio_tokens(model: Model, blocks: Iterable[Tensor], count: int) -> Tensor:
    """A stream of samples to (count, D)."""
    columns = heard_columns(model, blocks)
    return functional.adaptive_avg_pool1d(columns.T, count).T.cpu()


def train_bridge(
    start: Model,
    speaker: LanguageModel,
    tokens: Tensor,
    captions: Sequence[str],
    settings: Bridging,
    seed: int,
    device: str,
) -> tuple[Model, list[float]]:
    """Fit the norm and the projection alone to `tokens` (N, K, D). Returns each step's loss too."""
    accelerator = start_accelerator(device)
    torch.manual_seed(seed)
    layout = BridgeLayout(
        language_model=speaker.name,
        width=speaker.width,
        tokens=settings.tokens,
        prompt=settings.prompt,
    )
    model = start.derived(bridge=layout).to(accelerator.device)
    speaker.network.to(accelerator.device)
    # The encoder is frozen, so the norm's statistics are known beforehand and stay fixed.
    variance, mean = torch.var_mean(tokens.flatten(0, 1), 0)
    model.bridge[0].load_state_dict({"running_mean": mean, "running_var": variance}, strict=False)
    optimiser, losses = adamw([(model.bridge, settings.rate)], 0.0), []
    batch, rows = share_of(accelerator, settings.batch, len(captions))
    steps = settings.epochs * (len(captions) // batch)
    with log.progress("steps", steps) as advance:
        for step, chosen in enumerate(shuffled(len(captions), batch, seed, range(steps))):
            prefix = speaker.prefix(model, tokens[chosen[rows]].to(model.device))
            loss = speaker.surprise(prefix, [captions[row] for row in chosen[rows]]).sum(1).mean()
            loss.backward()
            combine_gradients(accelerator, model.bridge, "mean")
            losses.append(loss.item())
            take_step(optimiser, losses[-1], step, steps, 0.05)
            advance(1)
    return model, losses


@torch.no_grad()
def describe(model: Model, speaker: LanguageModel, tokens: Tensor, longest: int = 40) -> list[str]:
    """A greedy caption for each sound of `tokens` (N, K, D)."""
    texts = []
    for part in tokens.split(16):
        prefix = speaker.prefix(model, part.to(model.device))
        written = speaker.network.generate(
            inputs_embeds=prefix,
            attention_mask=torch.ones(prefix.shape[:2], dtype=torch.long, device=prefix.device),
            do_sample=False,
            max_new_tokens=longest,
            eos_token_id=speaker.end,
            pad_token_id=speaker.end,
        )
        texts += speaker.tokenizer.batch_decode(written, skip_special_tokens=True)
    return [text.strip().partition("\n")[0] for text in texts]


@torch.no_grad()
def likeliest(
    model: Model, speaker: LanguageModel, tokens: Tensor, options: Sequence[str]
) -> list[str]:
    """The option that the language model finds likeliest for each sound."""
    chosen = []
    for part in tokens.split(32):
        prefix = speaker.prefix(model, part.to(model.device))
        costs = [speaker.surprise(prefix, [text] * len(part)).sum(1).cpu() for text in options]
        chosen += [options[index] for index in np.argmin(costs, axis=0)]
    return chosen
