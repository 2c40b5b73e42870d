"""Does a model attend to the anchor cues, and does it need them?"""

import itertools
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from icml26 import log
from icml26.errors import UserError
from icml26.llm import Sampling
from robusttom.audit.surface import SENTENCE, content_of, words_of
from robusttom.items import Item, Span
from robusttom.policy import Policy, Prompt
from robusttom.prompts import chosen

SAMPLES = 8


@dataclass(frozen=True)
class Grounding:
    """Each is of shape (items,)."""

    text_share: NDArray[np.float64]
    attention_share: NDArray[np.float64]
    accuracy: NDArray[np.float64]
    cues_masked: NDArray[np.float64]
    others_masked: NDArray[np.float64]

    def summary(self) -> dict[str, float]:
        means = {name: float(values.mean()) for name, values in vars(self).items()}
        return {"questions": len(self.accuracy), **means}


@dataclass(frozen=True)
class Piece:
    text: str
    heat: float
    """Its attention, over the most that any piece gets."""
    is_cue: bool


@dataclass(frozen=True)
class Line:
    pieces: list[Piece]
    effect: float


@dataclass(frozen=True)
class HeatMap:
    item: Item
    reply: str
    lines: list[Line]


class _Located:
    """An item's prompt, and where in the story each of its tokens lies."""

    def __init__(self, policy: Policy, item: Item, thinking: bool) -> None:
        text, self.item = policy.text_for(item, thinking), item
        encoded = policy.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        if item.images or (start := text.find(item.story)) < 0 or "offset_mapping" not in encoded:
            raise UserError(f"item {item.id}: cues need a story in words, and a fast tokenizer")
        self.prompt, size = policy.prompt(item, thinking), len(item.story)
        self.story = {
            at: (max(0, first - start), min(size, end - start))
            for at, (first, end) in enumerate(encoded["offset_mapping"])
            if end > start and first < start + size
        }
        self.cues = self.within(item.cues)

    def within(self, spans: Iterable[Span]) -> list[int]:
        spans = list(spans)
        return [at for at, (a, b) in self.story.items() if any(a < d and c < b for c, d in spans)]

    def masked(self, tokens: Iterable[int]) -> Prompt:
        """Hiding a token from attention, and from the count of positions, is leaving it out."""
        hidden = set(tokens)
        return Prompt([each for at, each in enumerate(self.prompt.tokens) if at not in hidden])

    def others(self, rng: random.Random) -> list[int]:
        """As many as the cues, in as long runs, and sparing the options' words."""
        spared = set().union(*map(content_of, self.item.choices))
        free = [
            at
            for at, (first, end) in self.story.items()
            if at not in self.cues and spared.isdisjoint(words_of(self.item.story[first:end]))
        ]
        taken: list[int] = []
        for span in self.item.cues:
            size = min(len(self.within([span])), len(free))
            first = rng.randint(0, len(free) - size)
            taken += free[first : first + size]
            del free[first : first + size]
        return taken


@torch.inference_mode()
def _attention(policy: Policy, located: _Located, reply: list[int]) -> dict[int, float]:
    """Each story token's share of the attention that the story gets while the reply is written.

    It is summed over layers, heads and the reply's tokens. The prompt's first token is left out,
    as models park idle attention there.
    """
    prompt, model = located.prompt.tokens, policy.model
    ids, usual = (
        torch.tensor([prompt + reply[:-1]], device=model.device),
        model.config._attn_implementation,
    )
    model.set_attn_implementation("eager")
    try:
        layers = model(input_ids=ids, output_attentions=True, logits_to_keep=1).attentions
    finally:
        model.set_attn_implementation(usual)
    if not layers:
        raise UserError(f"{policy.name}: gives no attention weights")
    total = torch.stack([each[0, :, len(prompt) - 1 :].float().sum((0, 1)) for each in layers]).sum(
        0
    )
    total[0] = 0
    weights = total[list(located.story)]
    return dict(zip(located.story, (weights / weights.sum()).tolist(), strict=True))


def _right(
    policy: Policy, items: Iterable[Item], replies: Sequence[list[int]], thinking: bool
) -> NDArray[np.float64]:
    pairs = zip(items, map(policy.text_of, replies), strict=False)
    return np.array(
        [chosen(text, i.choices, thinking, lenient=True) == i.answer for i, text in pairs], float
    )


def ground(
    policy: Policy, items: Sequence[Item], thinking: bool, max_tokens: int, seed: int = 0
) -> Grounding:
    """Of items that all have cues."""
    rng, greedy = random.Random(seed), Sampling(max_tokens)
    located = [_Located(policy, item, thinking) for item in items]
    replies = [
        policy.write(prompts, greedy)
        for prompts in (
            [each.prompt for each in located],
            [each.masked(each.cues) for each in located],
            [each.masked(each.others(rng)) for each in located],
        )
    ]
    shares = []
    for each, reply in zip(log.track(located, "attention"), replies[0], strict=True):
        attention = _attention(policy, each, reply)
        counted = [at for at in each.story if at]
        shares.append((len(each.cues) / len(counted), sum(attention[at] for at in each.cues)))
    return Grounding(*np.array(shares).T, *(_right(policy, items, r, thinking) for r in replies))


def heat_map(policy: Policy, item: Item, thinking: bool, max_tokens: int, seed: int = 0) -> HeatMap:
    located = _Located(policy, item, thinking)
    (reply,) = policy.write([located.prompt], Sampling(max_tokens))
    attention = _attention(policy, located, reply)
    ends = sorted({0, len(item.story), *(found.end() for found in SENTENCE.finditer(item.story))})
    # A token that straddles two sentences opens the second.
    lines = [
        tokens
        for first, end in itertools.pairwise(ends)
        if (tokens := [at for at, (_, last) in located.story.items() if first < last <= end])
    ]
    prompts = [located.masked(tokens) for tokens in [[], *lines] for _ in range(SAMPLES)]
    sampled = policy.write(prompts, Sampling(max_tokens, 1.0, seed=seed))
    right = _right(policy, itertools.repeat(item), sampled, thinking).reshape(-1, SAMPLES).mean(1)

    def piece(at: int) -> Piece:
        first, end = located.story[at]
        # Tokens that spell one character between them each claim all of it.
        text = item.story[max(first, located.story.get(at - 1, (0, 0))[1]) : end]
        heat = attention[at] / max(attention.values())
        return Piece(text.rpartition("\n")[2] or text, heat, at in located.cues)

    effects = zip(lines, (right[1:] - right[0]).tolist(), strict=True)
    return HeatMap(item, policy.text_of(reply), [Line([*map(piece, t)], e) for t, e in effects])
