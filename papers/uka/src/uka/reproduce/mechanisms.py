"""The belief and the critic, held against what real people said and rated."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from icml26 import log
from icml26.harness import Context, Outcome
from icml26.settings import Settings
from uka.belief import Belief, Mind
from uka.defaults import Language
from uka.protocols import rewards
from uka.reproduce import models
from uka.reproduce.profiles import Mechanisms
from uka.scenarios import Scenario, read_scenarios
from uka.voice import Voice
from uka.wording import Line

LABELS = {
    "problem": {
        "ongoing depression": "The seeker has been depressed for a long time.",
        "breakup with partner": "The seeker has broken up with their partner.",
        "job crisis": "The seeker is in trouble with their job.",
        "problems with friends": "The seeker has problems with their friends.",
        "academic pressure": "The seeker is under pressure in their studies.",
    },
    "emotion": {
        "anxiety": "The seeker feels anxious.",
        "depression": "The seeker feels depressed.",
        "sadness": "The seeker feels sad.",
    },
}
DEVELOPMENT = 40
"""FailedESConv's first dialogues, on which the critic and its question were chosen."""
CRITIC_LINES = 4
"""Seekers rated after every second message of the supporter."""


class Probing(Settings):
    backbone: str
    mechanisms: Mechanisms


def _stand_in(context: Context) -> list[Scenario]:
    """Labels and ratings that mean nothing, on the example's scenarios."""
    (folder,) = context.data.values()
    labels = zip(*(itertools.cycle(each) for each in LABELS.values()), strict=False)
    return [
        replace(
            each,
            problem=problem,
            emotion=emotion,
            recorded=(Line(True, each.opening), Line(False, "Go on."), Line(True, each.situation)),
            ratings=((1, 1), (3, 5)),
        )
        for each, (problem, emotion) in zip(
            read_scenarios(folder / "test.jsonl")[:4], labels, strict=False
        )
    ]


def _messages(scenario: Scenario) -> list[Line]:
    """People often send several lines in a row."""
    runs = itertools.groupby(scenario.recorded, key=lambda line: line.by_user)
    return [Line(by_user, " ".join(line.text for line in run)) for by_user, run in runs]


def _balanced(sizes: Mechanisms, context: Context) -> list[Scenario]:
    """So that a constant guess is at chance. Rare pairs are made up from the training split."""
    if sizes.data == "stand-in":
        return _stand_in(context)
    (folder,) = context.data.values()
    found = [*read_scenarios(folder / "test.jsonl"), *read_scenarios(folder / "train.jsonl")[::-1]]
    long = [s for s in found if sum(line.by_user for line in _messages(s)) >= sizes.messages]
    pairs = itertools.product(*LABELS.values())
    groups = [[s for s in long if (s.problem, s.emotion) == pair] for pair in pairs]
    count = min(sizes.each_pair, *map(len, groups))
    return [each for group in groups for each in group[:count]]


def _by_message(scenarios: Sequence[Scenario], count: int) -> list[tuple[list[Line], ...]]:
    """Every dialogue up to the user's first message, then to the second, and so on."""
    prefixes = (
        [lines[: at + 1] for at, line in enumerate(lines) if line.by_user][:count]
        for lines in map(_messages, scenarios)
    )
    return list(zip(*prefixes, strict=True))


def _mind(job: Probing, context: Context) -> Mind:
    agent, embed = job.mechanisms.agent, models.embedder(job.mechanisms.embedder, context)
    voice = Voice(models.model(job.backbone, context), Language.en, agent.speech)
    return Mind(voice, embed, agent.hypotheses, agent.contrast)


def _marks(scenarios: Sequence[Scenario], scores: ArrayLike) -> Outcome:
    """`scores` are (messages, dialogues, the problems and then the emotions)."""
    parts, marks = np.split(np.array(scores), [len(LABELS["problem"])], axis=2), {}
    for (kind, labels), part in zip(LABELS.items(), parts, strict=True):
        truth = np.array([list(labels).index(getattr(each, kind)) for each in scenarios])
        marks[kind] = 100 * (part.argmax(axis=2) == truth).T
    return Outcome({kind: own.mean() for kind, own in marks.items()}, marks)


def _sentences() -> list[str]:
    return [sentence for labels in LABELS.values() for sentence in labels.values()]


def given_hypotheses(job: Probing, context: Context) -> Outcome:
    """The likelihood alone: each label is a hypothesis."""
    scenarios, mind = _balanced(job.mechanisms, context), _mind(job, context)
    offered = [_sentences()] * len(scenarios)
    scores = [
        [belief.scores for belief in mind.weigh(dialogues, offered, context.seed)]
        for dialogues in log.track(_by_message(scenarios, job.mechanisms.messages), "messages")
    ]
    return _marks(scenarios, scores)


def written_hypotheses(job: Probing, context: Context) -> Outcome:
    """The whole belief: its likeliest hypothesis stands for the label nearest in embedding."""
    scenarios, mind = _balanced(job.mechanisms, context), _mind(job, context)
    embed = models.embedder(job.mechanisms.embedder, context)
    beliefs, scores = [Belief()] * len(scenarios), []
    turns = log.track(_by_message(scenarios, job.mechanisms.messages), "messages")
    for seed, dialogues in enumerate(turns, context.seed):
        beliefs = mind.update(dialogues, beliefs, seed)
        likeliest = [" ".join(each.best(1).hypotheses) for each in beliefs]
        scores.append(embed(likeliest) @ embed(_sentences()).T)
    return _marks(scenarios, scores)


def own_words(job: Probing, context: Context) -> Outcome:
    """The control, with no belief: the label nearest to all that the seeker has said."""
    scenarios = _balanced(job.mechanisms, context)
    embed = models.embedder(job.mechanisms.embedder, context)
    scores = [
        embed([" ".join(line.text for line in each if line.by_user) for each in dialogues])
        @ embed(_sentences()).T
        for dialogues in _by_message(scenarios, job.mechanisms.messages)
    ]
    return _marks(scenarios, scores)


def critic_ratings(job: Probing, context: Context) -> Outcome:
    sizes, (folder,) = job.mechanisms, context.data.values()
    if sizes.data == "stand-in":
        scenarios = _stand_in(context)
    else:
        scenarios = read_scenarios(folder / "FailedESConv.json")[DEVELOPMENT:][: sizes.rated]
    rated = [(each, lines, rating) for each in scenarios for lines, rating in each.ratings]
    found = rewards(
        Voice(models.model(sizes.critic, context), Language.en),
        [each.recorded[:lines][-CRITIC_LINES:] for each, lines, _ in rated],
        context.seed,
    )
    rows = [
        (each.id, float(reward), rating)
        for (each, _, rating), reward in zip(rated, found, strict=True)
        if not np.isnan(reward)
    ]
    return Outcome({"ratings": len(rows)}, {"rows": rows})
