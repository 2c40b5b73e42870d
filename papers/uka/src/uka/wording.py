"""A dialogue, and the prompts of each language."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from uka.defaults import Language

HAN = re.compile("[\u4e00-\u9fff]")


@dataclass(frozen=True)
class Line:
    by_user: bool
    text: str


Dialogue = Sequence[Line]


def language_of(texts: Iterable[str]) -> Language:
    whole = " ".join(texts)
    return (
        Language.zh if len(HAN.findall(whole)) > len(re.findall("[a-z]+", whole)) else Language.en
    )


@cache
def prompts(language: Language) -> dict[str, Any]:
    return tomllib.loads(files("uka").joinpath(f"prompts/{language}.toml").read_text("utf-8"))


def transcript(dialogue: Dialogue, language: Language) -> str:
    words = prompts(language)
    lines = (
        f"{words['seeker' if each.by_user else 'supporter']}: {each.text}" for each in dialogue
    )
    return "\n".join(lines) or words["nothing"]


def printable(text: str) -> str:
    """A shared lesson could hold a terminal's control codes."""
    return "".join(each if each.isprintable() else " " for each in text)
