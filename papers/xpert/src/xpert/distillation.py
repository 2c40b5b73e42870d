"""The baseline: learning from the source model's predictions, under any tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from icml26.errors import UserError
from xpert.source import Mixture

LIKELIEST = 16
LENGTH = 128
BROKEN = "\ufffd"
UNINFORMED = 4
"""The teacher's first predictions in a window have too little context to learn from."""


@dataclass(frozen=True)
class Lessons:
    """The teacher's next-token distribution at some places in the student's stream of tokens.

    A teacher's token counts as the first of the student's tokens for the same text.
    """

    places: Tensor
    """(lessons,), rising."""
    tokens: Tensor
    probabilities: Tensor
    """Both (lessons, likeliest)."""

    @classmethod
    def collect(
        cls, teacher: Mixture, tokenizer: Any, stream: NDArray[np.int32], budget: int
    ) -> "Lessons":
        """From evenly spaced windows, of which the teacher reads `budget` tokens in all."""
        windows, aligned, span = list[list[int]](), [], 2 * LENGTH
        endings = {tokenizer.eos_token: teacher.tokenizer.eos_token or "\n\n"}
        count = max(1, min(budget // LENGTH, len(stream) // span))
        for start in range(0, len(stream) // count * count, len(stream) // count):
            own = stream[start : start + span].tolist()
            pieces = [endings.get(each, each) for each in _text_by_token(tokenizer, own)]
            read = teacher.tokenizer(
                "".join(pieces), add_special_tokens=False, return_offsets_mapping=True
            )
            ends = {
                end: start + at
                for at, end in enumerate(np.cumsum([*map(len, pieces)]))
                if pieces[at]
            }
            ids = read.input_ids[:LENGTH]
            aligned += [
                (ends[end], len(windows) * LENGTH + at)
                for at, (_, end) in enumerate(read.offset_mapping[:LENGTH])
                if at >= UNINFORMED and end in ends
            ]
            windows.append(ids + [0] * (LENGTH - len(ids)))  # what follows changes nothing before
        if not aligned:
            raise UserError("the text is too short to distil from")
        probabilities, chosen = teacher.likeliest(windows, LIKELIEST)
        places, rows = torch.tensor(sorted(dict(aligned).items())).T.contiguous()
        distinct, chosen = chosen.flatten(0, 1)[rows].unique(return_inverse=True)
        texts = _pieces(teacher.tokenizer, distinct.tolist())
        texts = [
            (tokenizer.eos_token or t) if t == teacher.tokenizer.eos_token else t for t in texts
        ]
        texts = ["" if text.lstrip().startswith(BROKEN) else text for text in texts]
        own_ids = tokenizer(texts, add_special_tokens=False).input_ids
        first = torch.tensor([ids[0] if ids else -1 for ids in own_ids])[chosen]
        return cls(places, first.clamp(min=0), probabilities.flatten(0, 1)[rows] * (first >= 0))

    def starts(self, rng: np.random.Generator, count: int, length: int) -> NDArray[np.int64]:
        """Of windows around random lessons: (count, 1)."""
        return (rng.choice(self.places.numpy(), (count, 1)) - length // 2).clip(min=0)

    def blend(
        self, losses: Tensor, log_probs: Tensor, places: NDArray[Any], share: float
    ) -> Tensor:
        """(1 − α·m)·loss − α·Σ_v q(v)·log p(v), where the likeliest tokens hold m = Σ_v q(v).

        What the teacher gives to other tokens goes to the true one. `log_probs` is (tokens, V).
        """
        wanted = torch.from_numpy(places)
        found = torch.searchsorted(self.places, wanted).clamp(max=len(self.places) - 1)
        weights = share * self.probabilities[found] * (self.places[found] == wanted)[:, None]
        weights, tokens = weights.to(losses.device), self.tokens[found].to(losses.device)
        return (1 - weights.sum(1)) * losses - (weights * log_probs.gather(1, tokens)).sum(1)

    def save(self, path: Path) -> None:
        safetensors.torch.save_file(vars(self), path)

    @classmethod
    def load(cls, path: Path) -> "Lessons":
        return cls(**safetensors.torch.load_file(path))


def _pieces(tokenizer: Any, tokens: Sequence[int]) -> list[str]:
    """Each token's text. It is decoded after another, as SentencePiece drops a leading space."""
    before = tokenizer("a", add_special_tokens=False).input_ids
    texts = tokenizer.batch_decode(
        [[*before, each] for each in tokens], clean_up_tokenization_spaces=False
    )
    return [text.removeprefix(tokenizer.decode(before)) for text in texts]


def _text_by_token(tokenizer: Any, tokens: Sequence[int]) -> list[str]:
    """Of several tokens that spell one character, the last has it and the others nothing."""
    pieces, first = _pieces(tokenizer, tokens), 0
    for at, piece in enumerate(pieces):
        if BROKEN in piece:
            whole = tokenizer.decode(tokens[first : at + 1])
            pieces[at] = "" if whole.endswith(BROKEN) and at - first < 6 else whole
        first = at + 1 if pieces[at] else first
    return pieces
