"""What can be seen of an item without understanding it: which sentences hold which words.

A set of sentences is an integer, with a bit for each. A rule is then a few ANDs and ORs.
"""

import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from operator import and_, or_

from robusttom.items import Item

SENTENCE = re.compile(r"[.!?][\"”]?\s+|[。！？\n]")
SPACED_WORD = re.compile(r"\w+", re.ASCII)
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
"""Chinese and Japanese have no spaces, so each of their characters counts as a word."""
FUNCTION_WORDS = frozenset(
    WORD.findall(
        "a an the this that these those of to in on at by for from with as and or but if is are "
        "was were be been being do does did has have had will would can could it its he she they "
        "his her their him them s t i you we what where when which who why how given according "
        "think thinks believe believes really"
    )
)


def words_of(text: str) -> list[str]:
    return (SPACED_WORD if text.isascii() else WORD).findall(text.casefold())


@lru_cache(maxsize=4096)
def vocabulary_of(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


@lru_cache(maxsize=4096)
def content_of(text: str) -> frozenset[str]:
    words = vocabulary_of(text)
    return words - FUNCTION_WORDS or words


class Story:
    def __init__(self, text: str) -> None:
        self.sentences = [each for each in map(words_of, SENTENCE.split(text)) if each]
        self.every = (1 << len(self.sentences)) - 1
        self.places: dict[str, int] = {}
        for number, words in enumerate(self.sentences):
            bit = 1 << number
            for word in words:
                self.places[word] = self.places.get(word, 0) | bit

    def with_any(self, words: Iterable[str]) -> int:
        found = 0
        for word in words:
            found |= self.places.get(word, 0)
        return found

    def with_all(self, words: Iterable[str]) -> int:
        found = self.every
        for word in words:
            found &= self.places.get(word, 0)
        return found


_story_of = lru_cache(maxsize=256)(Story)


class Surface:
    def __init__(self, item: Item) -> None:
        self.item, self.story = item, (story := _story_of(item.story))
        self.options = [content_of(choice) for choice in item.choices]
        common = frozenset.intersection(*self.options)
        self.marks = [words - common or words for words in self.options]
        """The words that tell each option from the rest."""
        found = [(at, story.with_all(words)) for at, words in enumerate(self.marks) if words]
        self.mentions = [(at, sentences) for at, sentences in found if sentences]
        self.mentioning = reduce(or_, [sentences for _, sentences in self.mentions], 0)
        asked = [w for w in WORD.findall(item.question) if w.casefold() not in FUNCTION_WORDS]
        asked = [word for word in asked if word.casefold() in story.places]
        agents = [story.places[word.casefold()] for word in asked if word[0].isupper()]
        self.naming = {
            "outermost": agents[0] if agents else 0,
            "innermost": agents[-1] if agents else 0,
            "any": reduce(or_, agents, 0),
            "all": reduce(and_, agents) if agents else 0,
        }
        """The sentences that name the question's agents: its capitalised words."""
        self.on_topic = story.with_any(word for word in asked if word.islower()) or story.every
