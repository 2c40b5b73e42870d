"""What the models are asked. A saved rewriter depends on this wording."""

from collections.abc import Sequence

from pydantic import Field, NonNegativeInt, PositiveInt

from icml26.settings import Settings

INSTRUCTION = (
    "Rewrite the last question so that it can be understood without the conversation. "
    "Replace pronouns with what they refer to, and put back whatever was left out."
)
EXAMPLES = (
    (
        ("Who designed the Sydney Opera House?", "The Danish architect Jørn Utzon."),
        "When did it open?",
        "When did the Sydney Opera House open?",
    ),
    (
        ("How do I reset my router?", "Hold the button on the back for ten seconds."),
        "Will that erase the password?",
        "Will resetting my router erase the password?",
    ),
    (("What do honey bees eat?", "Nectar and pollen."), "What about wasps?", "What do wasps eat?"),
    (
        ("Who wrote Frankenstein?", "Mary Shelley."),
        "Where was she born?",
        "Where was Mary Shelley born?",
    ),
)
MAX_QUERY_WORDS = 128


class Context(Settings):
    """How much of a conversation a model is shown."""

    exchanges: PositiveInt = 2
    """The latest ones. The opening question, which often names the topic, is always shown."""
    words: PositiveInt = 20
    """Of each earlier message."""
    examples: NonNegativeInt = Field(default=0, le=len(EXAMPLES))
    """Worked examples, which a model needs only if it is untrained."""


def first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def rewriting_prompt(history: Sequence[str], query: str, context: Context) -> str:
    shown = [
        f"{_case(said, asked, context)} {rewrite}"
        for said, asked, rewrite in EXAMPLES[: context.examples]
    ]
    return "\n\n".join([*([INSTRUCTION] if shown else []), *shown, _case(history, query, context)])


def _case(history: Sequence[str], query: str, context: Context) -> str:
    latest = len(history) - 2 * context.exchanges
    lines = [
        f"{'QA'[(len(history) - place) % 2]}: {first_words(text, context.words)}"
        for place, text in enumerate(history)
        if text and (place == 0 or place >= latest)
    ]
    return "\n".join([*lines, f"Question: {first_words(query, MAX_QUERY_WORDS)}", "Rewrite:"])


def refinement_question(response: str) -> str:
    """A response dressed as a question. Without the pronoun, a small rewriter only copies it."""
    return f"What is the main point about it ({first_words(response, MAX_QUERY_WORDS - 8)})?"


def answering_prompt(question: str) -> str:
    return f"Answer in one sentence: {first_words(question, MAX_QUERY_WORDS)}"
