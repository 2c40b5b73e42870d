"""Relates users' labels, such as `Malay` or `zh-TW`, to Whisper's language codes."""

import re
from collections.abc import Collection, Mapping
from functools import cache

from babel import Locale

# Names and codes that Whisper spells differently from Unicode's locale data.
_ALIASES = {
    "bengali": "bn",
    "cmn": "zh",
    "farsi": "fa",
    "fil": "tl",
    "filipino": "tl",
    "javanese": "jw",
    "jv": "jw",
    "mandarin": "zh",
    "nb": "no",
}


@cache
def _codes_by_name() -> dict[str, str]:
    return {name.casefold(): code for code, name in Locale("en").languages.items()} | _ALIASES


def language_code(label: str) -> str:
    """`English`, `EN` and `en-US` are all `en`. An unknown label gives its first word."""
    label = label.casefold()
    first_word = re.split(r"[-_ ]", label)[0]
    names = _codes_by_name()
    return names.get(label, names.get(first_word, first_word)).partition("_")[0]


def whisper_code(label: str, known: Collection[str]) -> str | None:
    """The code among `known` that a label stands for."""
    code = label.casefold() if label.casefold() in known else language_code(label)
    if code == "yue" and code not in known:  # before large-v3, Cantonese counted as Chinese
        code = "zh"
    return code if code in known else None


def whisper_choice(logits: Mapping[str, float], among: Collection[str] | None = None) -> str:
    """The code that Whisper's own detector picks, from all that it knows or from `among`."""
    return max(among or logits, key=logits.__getitem__)
