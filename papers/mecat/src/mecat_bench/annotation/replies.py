"""Finds the caption, question or answer in what a chat model wrote around it."""

import re

from icml26.llm import Reply

FEWEST_CAPTION_WORDS = 3
LEAD_IN = re.compile(
    r"(?i)^(?:(?:sure|certainly|of course|okay|ok|absolutely)[!,.]\s*)?"
    r"(?:[-•]\s+|\d+[.)]\s+)?(?:(?:caption|answer|question|here(?:'s| is)[^:.]*)\W*:[\s*]*)?"
)
# A full stop ends a sentence before a capital, unless it closes an initial or a title.
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[MD][rs]\.)\s+(?=[A-Z])")


def whole_sentences(reply: Reply) -> str:
    """The reply without a last sentence that was cut off."""
    if reply.finish != "length":
        return reply.answer if reply.finish == "stop" else ""
    finished = re.match(r"(?s).*[^\d\s][.!?][\"”]?(?=\s|$)", reply.answer)
    return finished[0] if finished else ""


def first_sentences(reply: Reply, count: int) -> str:
    return " ".join(next(iter(_paragraphs(reply)), [])[:count])


def caption_in(reply: Reply, sentences: int) -> str:
    caption = first_sentences(reply, sentences)
    return caption if len(caption.split()) >= FEWEST_CAPTION_WORDS else ""


def question_in(reply: Reply) -> str:
    found = (each for paragraph in _paragraphs(reply) for each in paragraph)
    return next((sentence for sentence in found if sentence.endswith("?")), "")


def _paragraphs(reply: Reply) -> list[list[str]]:
    """Each line's sentences, without headings, lead-ins, list marks or enclosing quotes."""
    paragraphs = []
    for line in whole_sentences(reply).splitlines():
        text = LEAD_IN.sub("", line.strip(" \t*")).strip(" *")
        if re.fullmatch(r'["“][^"“”]*["”]?\.?', text):
            text = text.removesuffix('".').strip('"“”')
        if len(text) > 1 and not text.endswith(":") and not re.fullmatch(r"#.*|\*\*\w+\*\*", line):
            paragraphs.append(_sentences(text))
    return paragraphs


def _sentences(text: str) -> list[str]:
    sentences: list[str] = []
    for piece in SENTENCE_END.split(text):
        if sentences and len(re.findall('["“”]', sentences[-1])) % 2:  # inside a quotation
            sentences[-1] += f" {piece}"
        else:
            sentences.append(piece)
    return sentences
