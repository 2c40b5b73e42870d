"""Word and character error rates, on text that is normalised first."""

import re
import unicodedata
from functools import cache

import numpy as np
import opencc
from numpy.typing import ArrayLike
from rapidfuzz.distance import Levenshtein

# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words, so a character counts as one.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def words(text: str) -> list[str]:
    """Case, punctuation and the choice of traditional or simplified Chinese are not errors.

    Combining marks stay, since Indic scripts write vowels with them.
    """
    text = re.sub("['’]", "", unicodedata.normalize("NFKC", text).casefold())
    text = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text)
    return _UNSPACED.sub(r" \g<0> ", _simplifier().convert(text)).split()


def count_errors(reference: str, hypothesis: str) -> tuple[int, int, int, int]:
    """Word edits, reference words, character edits and reference characters (without spaces)."""
    said, heard = words(reference), words(hypothesis)
    letters = "".join(said)
    word_edits = Levenshtein.distance(said, heard)
    return word_edits, len(said), Levenshtein.distance(letters, "".join(heard)), len(letters)


def wer(counts: ArrayLike) -> float:
    """The corpus word error rate in percent, from rows of `count_errors`."""
    edits, length = np.sum(counts, axis=0)[:2]
    return float(100 * edits / max(length, 1))


def cer(counts: ArrayLike) -> float:
    """The corpus character error rate in percent, from rows of `count_errors`."""
    edits, length = np.sum(counts, axis=0)[2:]
    return float(100 * edits / max(length, 1))
