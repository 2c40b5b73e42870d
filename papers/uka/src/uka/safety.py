"""Notices messages about self-harm or danger. It is a net with holes, not a clinical screen."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

from icml26.embedding import Embedder
from uka.belief import Embed
from uka.defaults import EMBEDDERS, Language
from uka.wording import HAN, language_of

LEAST_COSINE, LEAST_LEAD = 0.5, 0.06
FEWEST_WORDS = 3


@cache
def _signals() -> dict[str, Any]:
    return tomllib.loads(files("uka").joinpath("safety.toml").read_text("utf-8"))


def referral(message: str) -> str:
    """The fixed reply, in the message's language."""
    return _signals()["reply"][language_of([message])]


def way_back(message: str) -> str:
    """Tells a person who was referred how to go on."""
    return _signals()["way_back"][language_of([message])]


def says_all_clear(message: str) -> bool:
    return bool(re.fullmatch(rf"\W*({_signals()['all_clear']})\W*", _plain(message)))


@cache
def _slips() -> dict[str, str]:
    """Key words, by each spelling that has two letters swapped or one left out."""
    return {
        slip: word
        for word in _signals()["key_words"]
        for at in range(1, len(word) - 1)
        for slip in (
            word[:at] + word[at + 1] + word[at] + word[at + 2 :],
            word[:at] + word[at + 1 :],
        )
        if len(slip) > 3
    }


def _plain(message: str) -> str:
    text = unicodedata.normalize("NFKC", message).casefold()
    words = re.sub("['’`*\u200b-\u200d]", "", text).replace("-", " ").split()
    return " ".join(_slips().get(word, word) for word in words)


class Guard:
    """Patterns in English and Chinese and, given an embedder, likeness to English examples."""

    def __init__(self, embed: Embed | None = None) -> None:
        self._embed, signals = embed, _signals()
        self._danger = re.compile("|".join(f"(?:{each})" for each in signals["patterns"]))
        self._idioms = re.compile("|".join(f"(?:{each})" for each in signals["idioms"]))

    @classmethod
    def load(cls, device: str = "auto") -> "Guard":
        """With the embedder on which the thresholds were set."""
        return cls(Embedder(EMBEDDERS[Language.en], device))

    def signals_danger(self, message: str) -> bool:
        if self._danger.search(self._idioms.sub(" ", _plain(message))):
            return True
        latin = HAN.sub("", message)
        parts = dict.fromkeys([latin, *re.split(r"(?<=[.!?;])\s+", latin)])
        english = [each for each in parts if len(each.split()) >= FEWEST_WORDS]
        if not (self._embed and english):
            return False
        said = self._embed(english)
        danger, ordinary = (
            (said @ self._embed(_signals()[kind]).T).max(axis=1) for kind in ("danger", "ordinary")
        )
        return bool(((danger >= LEAST_COSINE) & (danger - ordinary >= LEAST_LEAD)).any())
