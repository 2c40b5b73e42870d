"""BESPOKE: measure and diagnose personalisation in a search assistant."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from bespoke.answers import Answer, read_answers
    from bespoke.assistant import Assistant
    from bespoke.judging.verdicts import judge_answers, summarise
    from bespoke.judging.written import WrittenJudge
    from bespoke.layouts import load_benchmark

__all__ = [
    "Answer",
    "Assistant",
    "WrittenJudge",
    "judge_answers",
    "load_benchmark",
    "read_answers",
    "summarise",
]

__getattr__ = lazily(
    __name__,
    {
        "answers": ["Answer", "read_answers"],
        "assistant": ["Assistant"],
        "judging.verdicts": ["judge_answers", "summarise"],
        "judging.written": ["WrittenJudge"],
        "layouts": ["load_benchmark"],
    },
)
