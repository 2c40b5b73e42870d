"""Asks until a reply can be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from icml26.llm import LanguageModel, Sampling

ATTEMPTS = 3
CAUSES = {"stop": "could not be read", "length": "was cut off", "refused": "was a refusal"}
Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Failure:
    cause: str


def ask(
    model: LanguageModel,
    prompts: Sequence[str],
    parse: Callable[[str], Parsed | None],
    max_tokens: int,
) -> list[Parsed | Failure]:
    """The first attempt is greedy. Later ones sample, each with twice the room of the one before.

    Every reply but a refusal is cached, so that a resumed run does not pay for it again.
    """
    results: dict[str, Parsed | Failure] = dict.fromkeys(prompts, Failure(""))
    for attempt in range(ATTEMPTS):
        pending = [prompt for prompt, result in results.items() if isinstance(result, Failure)]
        sampling = Sampling(max_tokens * 2**attempt, 0.7 if attempt else 0, seed=attempt)
        for prompt, reply in zip(pending, model.generate(pending, sampling), strict=True):
            parsed = parse(reply.answer) if reply.finish == "stop" else None
            failure = Failure(f"the judge's reply {CAUSES[reply.finish]}")
            results[prompt] = failure if parsed is None else parsed
    return [results[prompt] for prompt in prompts]
