"""Direct preference optimisation of the rationale generator, through a LoRA adapter.

All of a question's replies continue one reading of its prompt, and each is scored once however
many pairs it is in. A trainer that takes pairs as rows would read the prompt twice a pair.
"""

import inspect
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid
from torch.nn.utils.rnn import pad_sequence
from transformers import get_cosine_schedule_with_warmup

from icml26 import log
from icml26.settings import Settings
from meteora import defaults
from meteora.preferences import Preferences
from meteora.rationales import rationale_prompt

WARM_UP = 0.1
QUESTIONS_PER_STEP = 2
IGNORED = -100


class DpoSettings(Settings):
    beta: PositiveFloat = defaults.BETA
    learning_rate: PositiveFloat = defaults.LEARNING_RATE
    epochs: PositiveInt = defaults.EPOCHS
    rank: PositiveInt = 16


@dataclass(frozen=True)
class Group:
    """One question in tokens: `prompt` is (1, P), `replies` is (R, T) padded with `IGNORED`, and
    `weights[w, l]` is the share of its pairs that prefer reply w to reply l."""

    prompt: Tensor
    replies: Tensor
    weights: Tensor


def tokenise(tokenizer: Any, preferences: Preferences, per_reply: int) -> Group:
    messages = [
        {"role": message.role, "content": message.content}
        for message in rationale_prompt(preferences.question, per_reply)
    ]
    prompt = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    replies = sorted({reply for pair in preferences.pairs for reply in pair})
    weights = torch.zeros(len(replies), len(replies))
    for (chosen, rejected), count in preferences.pairs.items():
        weights[replies.index(chosen), replies.index(rejected)] = count
    texts = [prompt, *(reply + tokenizer.eos_token for reply in replies)]
    first, *others = map(torch.tensor, tokenizer(texts, add_special_tokens=False)["input_ids"])
    padded = pad_sequence(others, batch_first=True, padding_value=IGNORED)
    return Group(first[None], padded, weights / weights.sum())


class ReplyScorer(torch.nn.Module):
    """log π(reply | prompt) for each of a group's replies, of shape (R,)."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        # transformers renamed this argument within version 5.
        arguments = inspect.signature(model.get_base_model().forward).parameters
        self._cache_name = "cache" if "cache" in arguments else "past_key_values"

    def forward(self, prompt: Tensor, replies: Tensor) -> Tensor:
        prompt, replies = prompt.to(self.model.device), replies.to(self.model.device)
        cache = self.model(prompt[:, :-1], use_cache=True, logits_to_keep=1)[self._cache_name]
        cache.batch_repeat_interleave(len(replies))
        # Padding is on the right, where causal attention hides it from every real token.
        inputs = torch.cat(
            [prompt[:, -1:].expand(len(replies), 1), replies[:, :-1].clamp(min=0)], 1
        )
        logits = self.model(inputs, **{self._cache_name: cache}).logits
        losses = cross_entropy(logits.flatten(0, 1).float(), replies.flatten(), reduction="none")
        return -losses.view_as(replies).sum(dim=1)


def dpo_loss(policy: Tensor, reference: Tensor, weights: Tensor, beta: float) -> Tensor:
    """−Σ weights[w, l] · log σ(β [log π(r_w)/π_ref(r_w) − log π(r_l)/π_ref(r_l)]).

    `policy` and `reference` are log-probabilities of shape (R,), and `weights` is (R, R).
    """
    rewards = beta * (policy - reference)
    return -(weights.to(policy.device) * logsigmoid(rewards[:, None] - rewards[None, :])).sum()


def add_adapter(model: Any, rank: int) -> Any:
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM")
    return get_peft_model(model, config)


def optimise(
    model: Any,
    training: Sequence[Group],
    validation: Sequence[Group],
    settings: DpoSettings,
    accelerator: Accelerator,
    seed: int,
) -> list[dict[str, float]]:
    """Train a new adapter in place and return each epoch's losses, which start at log 2. The
    epoch with the lowest validation loss is kept, or the last if there is no validation."""
    scorer = ReplyScorer(model).to(accelerator.device).eval()  # DPO is run without dropout
    with torch.no_grad():  # a new adapter changes nothing, so this is π_ref
        references = [scorer(g.prompt, g.replies) for g in log.track(training, "reference")]
        held_out = [(group, scorer(group.prompt, group.replies)) for group in validation]
    per_step = QUESTIONS_PER_STEP * accelerator.num_processes
    steps = math.ceil(len(training) / per_step)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, settings.learning_rate, weight_decay=0)
    total = steps * settings.epochs
    schedule = get_cosine_schedule_with_warmup(optimiser, int(WARM_UP * total), total)
    prepared, optimiser = accelerator.prepare(scorer, optimiser)

    def loss_of(module: Any, group: Group, reference: Tensor) -> Tensor:
        return dpo_loss(
            module(group.prompt, group.replies), reference, group.weights, settings.beta
        )

    history: list[dict[str, float]] = []
    shuffler, best, lowest = random.Random(seed), None, math.inf
    for epoch in range(1, settings.epochs + 1):
        order = shuffler.sample(range(len(training)), len(training)) * per_step
        # Wrapping round gives every process as many steps as the others.
        own = order[accelerator.process_index : steps * per_step : accelerator.num_processes]
        losses = []
        for turn, number in enumerate(log.track(own, f"DPO epoch {epoch}"), 1):
            loss = loss_of(prepared, training[number], references[number])
            accelerator.backward(loss / QUESTIONS_PER_STEP)
            losses.append(loss.detach())
            if turn % QUESTIONS_PER_STEP == 0:
                accelerator.clip_grad_norm_(trained, 1.0)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
        mean = accelerator.reduce(torch.stack(losses).mean(), "mean")
        history.append({"epoch": epoch, "training_loss": float(mean)})
        if held_out:
            with torch.no_grad():
                held = float(torch.stack([loss_of(scorer, *case) for case in held_out]).mean())
            history[-1]["validation_loss"] = held
            if held < lowest:
                lowest = held
                best = {k: v.clone() for k, v in get_peft_model_state_dict(model).items()}
    if best:
        set_peft_model_state_dict(model, best)
    return history
