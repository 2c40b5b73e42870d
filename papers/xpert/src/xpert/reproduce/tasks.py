"""Fine-tuning for topic classification and for dialogue, and their scores."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import LCSseq
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from icml26.fitting import Course, fit
from icml26.llm import Sampling
from icml26.llm.networks import CausalNetwork, Encoded
from icml26.onednn import speed_up
from xpert.reproduce.corpora import Example

PROMPT_TOKENS, REPLY_TOKENS, TESTED_DIALOGUES = 32, 28, 500
Pair = tuple[list[int], list[int]]


def rouge_l(reply: str, reference: str) -> float:
    """F1 of the longest common subsequence of words: 2·LCS / (m + n)."""
    first, second = (re.findall(r"[a-z0-9]+", text.lower()) for text in (reply, reference))
    return 2 * LCSseq.similarity(first, second) / max(1, len(first) + len(second))


def _reply_loss(model: Any, pairs: Sequence[Pair]) -> Tensor:
    rows = [torch.tensor(prompt + reply) for prompt, reply in pairs]
    marks = [torch.tensor([-100] * len(prompt) + reply) for prompt, reply in pairs]
    ids, labels = pad_sequence(rows, True), pad_sequence(marks, True, -100)[:, 1:].to(model.device)
    wanted = (labels >= 0).any(dim=0).nonzero()[:, 0]
    logits = model(input_ids=ids.to(model.device), logits_to_keep=wanted, use_cache=False).logits
    return cross_entropy(logits.flatten(0, 1), labels[:, wanted].flatten())


def _tune(model: Any, pairs: Sequence[Pair], course: Course, seed: int) -> None:
    def loss(rng: np.random.Generator, rows: int) -> Tensor:
        return _reply_loss(model, [pairs[at] for at in rng.integers(len(pairs), size=rows)])

    speed_up(model.train())
    fit(model, loss, course, "fine-tuning", [seed])
    model.eval()


def _tokens(tokenizer: Any, text: str) -> list[int]:
    return tokenizer(text, add_special_tokens=False, verbose=False).input_ids


@torch.no_grad()
def _predicted(model: Any, prompt: list[int], labels: list[int]) -> int:
    logits = model(input_ids=torch.tensor([prompt], device=model.device), logits_to_keep=1).logits
    return labels[logits[0, -1, labels].argmax()]


def classify(
    model: Any, tokenizer: Any, sets: Sequence[Sequence[Example]], course: Course, seed: int
) -> dict[str, float]:
    """`sets` are the training and the test examples. A class is answered by one capital letter."""
    names = sorted({example.reply for example in sets[0]})
    labels = {name: _tokens(tokenizer, chr(ord("A") + at))[-1] for at, name in enumerate(names)}
    train, test = (
        [
            ([*_tokens(tokenizer, text)[:PROMPT_TOKENS], tokenizer.eos_token_id], [labels[name]])
            for text, name in examples
        ]
        for examples in sets
    )
    _tune(model, train, course, seed)
    right = fmean(
        [_predicted(model, prompt, [*labels.values()])] == label for prompt, label in test
    )
    majority = max(Counter(name for _, name in sets[1]).values()) / len(test)
    return {"topic": 100 * right, "topic by chance": 100 * majority}


def converse(
    model: Any, tokenizer: Any, sets: Sequence[Sequence[Example]], course: Course, seed: int
) -> dict[str, float]:
    """Chance is the same greedy replies, dealt to other prompts."""
    end, tested = tokenizer.eos_token_id, random.Random(0).sample(sets[1], TESTED_DIALOGUES)
    train, test = (
        [
            (
                [*_tokens(tokenizer, said)[-PROMPT_TOKENS:], end],
                [*_tokens(tokenizer, reply), end][:REPLY_TOKENS],
            )
            for said, reply in examples
        ]
        for examples in (sets[0], tested)
    )
    _tune(model, train, course, seed)
    prompts = [Encoded(prompt, [], 0) for prompt, _ in test]
    written = CausalNetwork("the target", model, tokenizer).generate(
        prompts, Sampling(REPLY_TOKENS)
    )
    replies, references = [each.text for each in written], [each.reply for each in tested]
    with torch.no_grad():
        loss = fmean(
            _reply_loss(model, test[at : at + 50]).item() for at in range(0, len(test), 50)
        )
    dealt = (map(rouge_l, replies[at:] + replies[:at], references) for at in range(1, 11))
    return {
        "dialogue": 100 * fmean(map(rouge_l, replies, references)),
        "dialogue by chance": 100 * fmean(map(fmean, dealt)),
        "reply loss": loss,
    }
