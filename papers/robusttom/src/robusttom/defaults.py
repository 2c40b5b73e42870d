"""What the command line needs to know before anything slow is imported."""

from enum import StrEnum

THINKING_TOKENS, ANSWER_TOKENS, TERSE_TOKENS = 512, 64, 64


class Method(StrEnum):
    sft = "sft"
    rft = "rft"
    thinking_rft = "thinking-rft"
    trace_sft = "trace-sft"

    @property
    def thinks(self) -> bool:
        return self in (Method.thinking_rft, Method.trace_sft)

    @property
    def reinforces(self) -> bool:
        return self in (Method.rft, Method.thinking_rft)


def reply_tokens(thinking: bool, terse: bool) -> int:
    return TERSE_TOKENS if terse else THINKING_TOKENS if thinking else ANSWER_TOKENS
