"""Rules that a language model proposes after studying a few solved items, or that a file holds."""

import itertools
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from icml26.errors import UserError
from icml26.llm import LanguageModel, Sampling
from icml26.records import read_records
from icml26.settings import first_problem
from robusttom.audit.rules import PICKS, Rule
from robusttom.items import Item

STORY_CHARACTERS = 3000
SEED_SHARE = 0.2
INSTRUCTIONS = f"""\
Below are solved questions about stories. Find a shortcut: a simple rule that picks the right \
option without reasoning about what anyone thinks.

{{examples}}

A rule is a JSON object. Its "pick" is one of: {", ".join(PICKS)}.
"containing" and "lacking" need "words", a list of single words to look for in the options.
The picks that end in "mentioned" may be narrowed by "among", "after" and "before". Each of these \
describes sentences, by "words" (one must occur), "without" (none may occur), "naming" (outermost, \
innermost, any or all of the question's people) and "on_topic" (true or false). "after" and \
"before" also take "which": first or last. Two rules for other data:
{{"pick": "containing", "words": ["because", "since"]}}
{{"pick": "first-mentioned", "after": {{"words": ["slept"], "naming": "any", "which": "last"}}}}

Reply with your best rules for the questions above, one on each line."""
OPENING = '{"pick": "'


@dataclass(frozen=True)
class Proposals:
    rules: list[Rule]
    unusable: int
    """Replies that held no valid rule."""
    probe_set: list[Item]
    """The items of the stories that the model did not see. Score the rules on these alone."""


def propose(
    model: LanguageModel,
    items: Sequence[Item],
    shown: int = 8,
    replies: int = 8,
    max_tokens: int = 400,
    seed: int = 0,
) -> Proposals:
    if not (seeds := _seed_set(items, shown, random.Random(seed))):
        raise UserError("there are too few stories to show some to a model and test on the rest")
    examples = "\n\n".join(
        f"Story: {item.story[:STORY_CHARACTERS]}\nQuestion: {item.question}\n"
        f"Options: {' | '.join(item.choices)}\nAnswer: {item.solution}"
        for item in seeds
    )
    prompt = INSTRUCTIONS.replace("{examples}", examples)
    written = model.generate([prompt] * replies, Sampling(max_tokens, 0.9, 0.95, seed), OPENING)
    found = [
        [*_rules_in(OPENING + reply.answer)] or [*_rules_in(reply.answer)] for reply in written
    ]
    rules = [rule.model_copy(update={"name": ""}) for rule in itertools.chain(*found)]
    seen = {item.group for item in seeds}
    rest = [item for item in items if item.group not in seen]
    return Proposals(list(dict.fromkeys(rules)), sum(not each for each in found), rest)


def _seed_set(items: Sequence[Item], count: int, rng: random.Random) -> list[Item]:
    """An item of each type and order in turn, from at most a fifth of the stories."""
    strata = defaultdict(list)
    for item in rng.sample(items, len(items)):
        strata[item.type, item.order].append(item)
    count = min(count, int(SEED_SHARE * len({item.group for item in items})))
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*strata.values()))
    return list(itertools.islice(filter(None, in_turn), count))


def _objects_in(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    for start in (at for at, letter in enumerate(text) if letter == "{"):
        try:
            yield decoder.raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue


def _rules_in(text: str) -> Iterator[Rule]:
    for value in _objects_in(text):
        try:
            yield Rule.model_validate(value)
        except ValidationError:
            continue


def read_rules(path: Path) -> list[Rule]:
    rules = []
    for record in read_records(path, max_bytes=1_000_000):
        try:
            rules.append(Rule.model_validate(record.fields))
        except ValidationError as error:
            raise record.error(first_problem(error)) from error
    return rules
