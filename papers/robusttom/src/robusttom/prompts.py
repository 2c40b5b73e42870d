"""What a model is shown, what it should reply, and what a reply earns."""

import re
import string
from collections.abc import Sequence

from robusttom.items import Item

THINK = (
    "Reason inside <think> </think>, then give the one right option inside <answer> </answer>. "
    "Write nothing else."
)
ANSWER = "Reply with the one right option and nothing else."
_UNTAGGED = r"(?:(?!</?(?:think|answer)>).)*"
FORMAT = re.compile(rf"\s*<think>{_UNTAGGED}</think>\s*<answer>{_UNTAGGED}</answer>\s*", re.S)
LETTERED = re.compile(r"\(?([A-Za-z])(?:[.):]+(?:\s+(.+))?)?", re.S)


def prompt_for(item: Item, thinking: bool, terse: bool) -> str:
    """It begins with the story. A `terse` one is for a warm start, which reads no instructions."""
    if terse:
        mode = "Think" if thinking else "Answer"
        return f"{item.story}\n{item.question} {' '.join(item.choices)}\n{mode}"
    lettered = zip(string.ascii_uppercase, item.choices, strict=False)
    options = "\n".join(f"{letter}. {choice}" for letter, choice in lettered)
    return f"{item.story}\n\n{item.question}\n{options}\n\n{THINK if thinking else ANSWER}"


def model_reply(item: Item, thinking: bool, terse: bool) -> str:
    """A terse one puts a space before the answer, which then is the story's own token."""
    answer = f" {item.solution}" if terse else item.solution
    return f"<think>{item.trace}</think><answer>{answer}</answer>" if thinking else answer


def _plain(text: str) -> str:
    return " ".join(re.findall(r"-(?=\d)|[^\W_]+", text.casefold())) or text.strip()


def find_choice(text: str, choices: Sequence[str]) -> int | None:
    """The choice that is given by its words, its letter, or both. Never one of several."""
    text = text.strip()
    if text in choices:
        return choices.index(text)
    plain = [_plain(choice) for choice in choices]
    if plain.count(_plain(text)) == 1:
        return plain.index(_plain(text))
    if found := LETTERED.fullmatch(text.strip("*\"' ")):
        at = string.ascii_uppercase.index(found[1].upper())
        if at < len(choices) and (not found[2] or _plain(found[2]) == plain[at]):
            return at
    return None


def _named_choice(text: str, choices: Sequence[str]) -> int | None:
    """The only choice that a sentence names. One within a longer choice's words does not count."""
    bare = re.sub(r"(?i)^\W*(?:the )?(?:(?:answer|option|choice|is)\b[\s:]*)+", "", text)
    if (found := find_choice(bare, choices)) is not None:
        return found
    rest, named = f" {_plain(text)} ", []
    for at in sorted(range(len(choices)), key=lambda at: -len(choices[at])):
        if (words := f" {_plain(choices[at])} ") in rest:
            rest = rest.replace(words, " | ")
            named.append(at)
    return named[0] if len(named) == 1 and " not " not in rest else None


def chosen(reply: str, choices: Sequence[str], thinking: bool, lenient: bool = False) -> int | None:
    """`lenient` takes an answer inside a sentence too: for measuring, and not for reward."""
    answers, ending = [reply], reply.rpartition("</think>")[2]
    if thinking:
        answers = re.findall(rf"(?s)<answer>({_UNTAGGED})</answer>", ending)
        answers = answers or ([ending] if lenient and "<think>" not in ending else [])
    if len(answers) != 1:
        return None
    found = find_choice(answers[0], choices)
    return _named_choice(answers[0], choices) if found is None and lenient else found


def reward(reply: str, item: Item, thinking: bool) -> float:
    """R = R_format + R_accuracy, each 0 or 1. Without thinking, R_accuracy alone."""
    right = chosen(reply, item.choices, thinking) == item.answer
    return float(right + (thinking and bool(FORMAT.fullmatch(reply))))
