"""Claim recall without a language model: does some stretch of the response entail the claim?"""

import re
from collections.abc import Sequence

from bespoke.judging.asking import Failure
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel

SENTENCES = 2


def stretches(response: str) -> list[str]:
    """Each sentence, and each with the next: an NLI model learnt from short premises."""
    lines = (re.sub(r"^\W*(?:\d+[.)]\s)?", "", line) for line in response.splitlines())
    sentences = [
        each for line in lines for each in re.split(r"(?<=[.!?。])\s+", line) if each.strip()
    ]
    sizes = range(1, SENTENCES + 1)
    found = (" ".join(sentences[at : at + n]) for at in range(len(sentences)) for n in sizes)
    return list(dict.fromkeys(found)) or [response]


class Entailment:
    def __init__(self, name: str, device: str) -> None:
        from sentence_transformers import CrossEncoder

        self._model = HubModel.parse(name).load_sentence_model(CrossEncoder, torch_device(device))
        labels = {label.casefold(): at for at, label in self._model.model.config.id2label.items()}
        if "entailment" not in labels:
            raise UserError(f"{name}: not an NLI model, as no label is called entailment")
        self._label = labels["entailment"]

    def finds(self, pairs: Sequence[tuple[str, str]]) -> list[bool | Failure]:
        premises = [[(part, claim) for part in stretches(response)] for response, claim in pairs]
        if not (every := list(dict.fromkeys(pair for own in premises for pair in own))):
            return []
        chances = self._model.predict(every, apply_softmax=True, show_progress_bar=False)
        entailed = dict(zip(every, chances[:, self._label] > 0.5, strict=True))
        return [any(entailed[pair] for pair in own) for own in premises]
