"""Reads a judge's reply as models really write one, and keeps the judged text from posing as it."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from bespoke.benchmark import CRITERIA, Rating

_NAMES = "|".join(name.replace(" ", r"[\s_-]*") for name in CRITERIA.values())
_MARKS = r"[ \t*_`#]*"
LABEL = re.compile(
    rf"(?im)^[ \t*_`#|•>+-]*(?:\d[.)]{_MARKS})?"
    rf"(?=\w)(?P<name>{_NAMES})?[ \t*_`-]*(?P<part>score|rating|feedback)?{_MARKS}"
    rf"(?:\(1\s?[-–]\s?5\){_MARKS})?(?:[:：=|–—(]|-\s|$){_MARKS}"
)
SCORE = re.compile(
    r"(?i)[\s*_`\[(<]*(?:score\W*)?([1-5])(?:\.0)?(?:\s*(?:/|out of)\s*5)?"
    r"(?!\d|[.,]\d| ?(?:/|out of|or|to) ?\d|[-–]\d| [-–] \d *$)",
    re.M,
)
POSING = re.compile(
    rf"(?i)(?<![a-z])(?:{_NAMES})[\W_]*"
    r"(?:(?:score|rating)[\W_]*[1-5]\b(?:\s*/\s*5)?|[1-5]\s*/\s*5\b)"
)
TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def fenced(text: str) -> str:
    """Between tags that it cannot hold, as they depend on it, and without verdicts of its own."""
    visible = "".join(each for each in text if unicodedata.category(each) != "Cf")
    safe = POSING.sub("[a score, removed]", visible) if POSING.search(visible) else text
    tag = f"response-{hashlib.sha256(safe.encode()).hexdigest()[:8]}"
    return f"<{tag}>\n{safe}\n</{tag}>"


def _key(name: str) -> str:
    letters = re.sub("[^a-z]", "", name.casefold())
    return next((key for key in CRITERIA if letters.startswith(key.replace("_", ""))), "")


def _labelled(text: str) -> Iterator[tuple[str, str, bool, str]]:
    """(criterion, score or feedback or nothing, whether the label says both, what follows).

    A heading names the criterion of the labels after it.
    """
    labels = [found for found in LABEL.finditer(text) if found["name"] or found["part"]]
    ends, current = [*(found.start() for found in labels[1:]), len(text)], ""
    for found, end in zip(labels, ends, strict=False):
        if current := _key(found["name"] or "") or current:
            rest = text[found.end() : end].partition("\n#")[0]
            yield (
                current,
                (found["part"] or "").lower(),
                bool(found["name"] and found["part"]),
                rest,
            )


def _from_json(text: str) -> str:
    """The same as labelled lines, if the reply is a JSON object."""

    def lines(value: Any, path: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield f"{path}: {' '.join(str(value).split())}"
            return
        for key, each in value.items():
            yield from lines(each, key if _key(key) else f"{path} {key}")

    try:
        return "\n".join(lines(json.loads(text[text.index("{") : text.rindex("}") + 1]), ""))
    except (ValueError, RecursionError):
        return ""


def _ratings(text: str) -> dict[str, Rating] | None:
    scores: dict[str, int | None] = {}
    feedback: dict[str, str] = {}
    remarks: dict[str, str] = {}
    for key, part, explicit, rest in _labelled(text):
        if part == "feedback":
            if explicit or key not in feedback:
                feedback[key] = re.sub(r"[\s`>-]+$", "", rest.strip())
            continue
        found = None if rest.startswith("\n") and not part else SCORE.match(rest)
        if explicit or (found and key not in scores):
            scores[key] = int(found[1]) if found else None
            remark = rest[found.end() :] if found else ""
            remarks[key] = remark.lstrip(" \n*_`|.)]>:-–—").partition("\n\n")[0].rstrip(" \n|`")
    feedback = remarks | feedback
    if not all(scores.get(key) and feedback.get(key) for key in CRITERIA):
        return None
    return {key: Rating(scores[key] or 0, feedback[key]) for key in CRITERIA}


def parse_ratings(text: str) -> dict[str, Rating] | None:
    """None unless all four criteria have a score and feedback.

    The last `Tone Score:` counts, and not a draft's. A looser label only fills a gap.
    """
    return _ratings(text) or _ratings(_from_json(text))


def parse_truth(text: str) -> bool | None:
    """A labelled verdict; else one that stands alone first or last. None if they differ."""
    word, plain = f"({'|'.join(TRUTHS)})", re.sub(r"[*_`\"]", "", text.casefold()).strip()
    labelled = rf"\b(?:answer|verdict|result)(?: is|:)\s*{word}\b(?! or)"
    alone = rf"^{word}(?:$|[.,:;!\n]| [-–—])|(?:[.:,!]\s+(?:so )?|\n){word}[.!]?$"
    for pattern in (labelled, alone):
        if found := {TRUTHS[each[1] or each[2]] for each in re.finditer(pattern, plain)}:
            return found.pop() if len(found) == 1 else None
    return None
