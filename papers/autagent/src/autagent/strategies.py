"""The ways of choosing tools that a learnt policy is held against."""

import itertools
import random
from collections.abc import Sequence

from autagent.outcomes import Outcomes, Subset
from autagent.questions import Question
from autagent.reasoners import Case
from autagent.scoring import is_correct

NO_TOOL = "Nothing more is needed"


def subsets_of(tools: Sequence[str], most: int) -> list[Subset]:
    """From the smallest up."""
    return [each for size in range(most + 1) for each in itertools.combinations(tools, size)]


def at_random(
    questions: Sequence[Question], tools: Sequence[str], most: int, seed: int
) -> list[Subset]:
    """One to `most` tools."""
    rng, most = random.Random(seed), min(most, len(tools))
    return [tuple(sorted(rng.sample(tools, rng.randint(1, most)))) for _ in questions]


def by_prompt(
    questions: Sequence[Question], tools: Sequence[str], most: int, selector: Outcomes
) -> list[Subset]:
    """A reasoner hears the clip, and names one tool after another until it wants no more."""
    offers = {name: selector.toolbox.tools[name].description for name in tools}
    chosen: list[Subset] = [() for _ in questions]
    going = list(range(len(questions)))
    for _ in range(min(most, len(tools))):
        cases = [_choice_of_tool(questions[at], offers, chosen[at]) for at in going]
        asked, going = going, []
        for at, case, reply in zip(asked, cases, selector.replies(cases), strict=True):
            for name, offer in offers.items():
                if offer in case.choices and is_correct(reply, offer, case.choices):
                    chosen[at] += (name,)
                    going.append(at)
                    break
    return chosen


def _choice_of_tool(question: Question, offers: dict[str, str], taken: Subset) -> Case:
    known = tuple(f"Already measured: {offers[name].lower()}." for name in taken)
    choices = (*(offer for name, offer in offers.items() if name not in taken), NO_TOOL)
    asking = 'What should be measured to answer the question "{}"'.format
    return Case(question.audio, asking(question.text), choices, known, blank=asking("N/A"))


def oracle(
    questions: Sequence[Question], tools: Sequence[str], most: int, outcomes: Outcomes
) -> list[Subset]:
    """The first of the smallest subsets that gives the right answer, or none.

    It knows the answer, and profits from lucky guesses, so no policy can be expected to reach it.
    """
    solved: dict[Question, Subset] = {}
    for subset in subsets_of(tools, most):
        left = [question for question in questions if question not in solved]
        marks = outcomes.correct([(question, subset) for question in left])
        solved.update((question, subset) for question in itertools.compress(left, marks))
    return [solved.get(question, ()) for question in questions]


def choose_by(
    strategy: str,
    questions: Sequence[Question],
    tools: Sequence[str],
    most: int,
    outcomes: Outcomes,
    seed: int = 0,
) -> list[Subset]:
    """`none`, `all`, `random`, `prompted`, `oracle`, or the name of the one tool to call."""
    match strategy:
        case "random":
            return at_random(questions, tools, most, seed)
        case "prompted":
            return by_prompt(questions, tools, most, outcomes)
        case "oracle":
            return oracle(questions, tools, most, outcomes)
    return [{"none": (), "all": tuple(tools)}.get(strategy, (strategy,))] * len(questions)
