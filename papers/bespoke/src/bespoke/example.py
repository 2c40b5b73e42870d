"""A small benchmark of twenty invented users. A language model wrote and labelled all of it.

Responses are put together from parts, so that a twin can be worse in one criterion alone.
"""

import json
import random
from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from bespoke.benchmark import CRITERIA
from bespoke.building.drafts import Draft, Drafts
from bespoke.layouts import CHATS
from icml26.files import write_atomically
from icml26.records import write_records

CORPUS_FILE = "corpus.jsonl"
TONES = {
    "warm and encouraging": (
        "What a lovely thing to ask, and you are doing so well.",
        "You can do this, and I am cheering for you.",
    ),
    "formal and professional": (
        "Thank you for your enquiry. Our recommendations follow.",
        "We trust that this is of assistance.",
    ),
    "playful and joking": (
        "Woohoo, buckle up, buttercup, here comes the fun!",
        "Ta-da! Easy peasy, haha!",
    ),
    "curt and blunt": ("Listen. Stop dithering.", "That is all. Get on with it."),
}
CLASHES = (3, 2, 1, 0)
STYLES = ("a numbered list", "one flowing paragraph with no list")
SMALL_TALK = (
    "Searched for: weather this weekend",
    "User: What time is it in Tokyo?",
    "Searched for: how many grams in an ounce",
    "User: Who wrote the song that goes round in my head?",
    "Searched for: post office opening hours",
)


@dataclass(frozen=True)
class Person:
    number: int
    query: str
    need: str
    history: list[str]
    right: list[list[str]]
    """Points that meet the need, each with its detail."""
    wrong: list[list[str]]

    def tone(self, degraded: bool = False) -> str:
        return list(TONES)[CLASHES[self.number % 4] if degraded else self.number % 4]

    def style(self, degraded: bool = False) -> str:
        return STYLES[(self.number // 4 + degraded) % 2]

    def response(self, degraded: Collection[str] = ()) -> str:
        points = [
            f"{point}." if "content_depth" in degraded else f"{point}: {detail}."
            for point, detail in (self.wrong if "need_alignment" in degraded else self.right)
        ]
        opening, closing = TONES[self.tone("tone" in degraded)]
        if self.style("explanation_style" in degraded) != STYLES[0]:
            return " ".join([opening, *points, closing])
        return "\n".join([opening, *(f"{n}. {p}" for n, p in enumerate(points, 1)), closing])

    def judged(self, degraded: Collection[str]) -> dict[str, Any]:
        wishes = {
            "need_alignment": self.need,
            "content_depth": "I want specific details and numbers for every point.",
            "tone": f"I like a {self.tone()} tone.",
            "explanation_style": f"I prefer {self.style()}.",
        }
        marks = {
            key: {"score": 2, "feedback": f"Not for me. {wish}"}
            if key in degraded
            else {"score": 5, "feedback": "This suits me."}
            for key, wish in wishes.items()
        }
        return {"contents": self.response(degraded), **marks}


def people() -> list[Person]:
    listed = json.loads(files("bespoke").joinpath("example_people.json").read_text("utf-8"))
    return [Person(number, **fields) for number, fields in enumerate(listed)]


def write_example(folder: Path) -> None:
    """A user's one shot is poor in every way. The ideal response and its twins are held out."""
    corpus: list[dict[str, str]] = []
    for person in people():
        user = f"user{person.number + 1}"
        taste = f"User: Please give me {person.style()}, and keep it {person.tone()}."
        sessions = [*person.history, taste, *SMALL_TALK]
        random.Random(person.number).shuffle(sessions)
        for number, session in enumerate(sessions, 1):
            write_atomically(folder / CHATS / user / f"{number}.txt", f"{session}\n")
        draft = {
            "query": person.query,
            "gold_information_need": person.need,
            "response_list": [person.judged(CRITERIA)],
            "held_out": [person.judged(()), *(person.judged([key]) for key in CRITERIA)],
            "gold_response": person.response(),
            "gold_information": [f"{point}." for point, _ in person.right],
            "model_labelled": True,
        }
        Drafts(folder, user).save("1", Draft.model_validate(draft))
        for points in (person.wrong, person.right):
            text = " ".join(f"{point}: {detail}." for point, detail in points)
            corpus.append({"id": f"page{len(corpus) + 1}", "title": person.query, "text": text})
    write_records(folder / CORPUS_FILE, corpus)
