"""Answer-set F1, and the reward."""

import re
from collections.abc import Collection

from kbqar1.episodes import Episode
from kbqar1.graph.knowledge import plain_number
from kbqar1.sexpr import NUMBER

FORMAT_WEIGHT = 0.1
MOST_LABELLED = 500


def f1(predicted: Collection[str], gold: Collection[str]) -> float:
    """2·|P ∩ G| / (|P| + |G|), and 1 if both are empty."""
    shared = len(set(predicted) & set(gold))
    return 2 * shared / (len(predicted) + len(gold)) if predicted or gold else 1.0


def answer_f1(episode: Episode) -> float:
    """Against the best of the acceptable sets. An episode with no answer scores 0."""
    if not episode.written:
        return 0.0
    return max((_against(episode, gold) for gold in episode.task.question.answers), default=0.0)


def _against(episode: Episode, answers: Collection[str]) -> float:
    """A gold answer is a value, or an entity's name or label."""
    gold = {plain_number(each) if _is_figure(each) else each for each in answers}
    by_label, members = {each.casefold(): each for each in gold}, episode.result.members
    predicted = set()
    for member, answer in zip(members, episode.result.answers, strict=True):
        if answer not in gold and len(members) <= MOST_LABELLED:
            # Two entities may share a label, so a gold answer that is a name must match as one.
            alike = by_label.get(episode.task.kb.label(member).casefold())
            answer = alike if alike and not episode.task.kb.has_node(alike) else answer
        predicted.add(answer)
    return f1(predicted, gold)


def _is_figure(answer: str) -> bool:
    return bool(NUMBER.fullmatch(answer)) and not re.match(r"\+|0[0-9]", answer)


def reward(episode: Episode, format_weight: float = FORMAT_WEIGHT) -> float:
    """R = F1 + 0.1·[F1 > 0]·[the tags are complete and in order]."""
    score = answer_f1(episode)
    return score + format_weight * (score > 0 and episode.well_formed)
