"""MMAU's and MMAR's rule for a right answer."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autagent.questions import Question


def answer_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def is_correct(prediction: str, answer: str, choices: Sequence[str] = ()) -> bool:
    """It has every word of the answer, and no word that only a wrong choice has."""
    given, wanted = answer_words(prediction), answer_words(answer)
    wrong = set().union(*map(answer_words, choices)) - wanted
    return bool(given) and wanted <= given and not given & wrong


def summarise(questions: Sequence["Question"], answers: Sequence[str]) -> dict[str, Any]:
    """Accuracy in percent, overall and by facet. A missing answer is a wrong one."""
    pairs = zip(questions, answers, strict=True)
    marks = [100 * is_correct(answer, each.answer, each.choices) for each, answer in pairs]
    parts: dict[str, dict[str, list[int]]] = {}
    for question, mark in zip(questions, marks, strict=True):
        for facet, value in question.facets.items():
            parts.setdefault(facet, {}).setdefault(value, []).append(mark)
    return {
        "accuracy": fmean(marks),
        "questions": len(marks),
        "unanswered": sum(not answer for answer in answers),
        "by": {
            facet: {
                value: {"accuracy": fmean(own), "questions": len(own)} for value, own in by.items()
            }
            for facet, by in parts.items()
        },
    }
