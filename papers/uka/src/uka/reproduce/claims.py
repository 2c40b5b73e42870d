"""The claims, each with its test and margin."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_items
from uka.defaults import Method
from uka.lessons import HELPED
from uka.reproduce.mechanisms import LABELS
from uka.reproduce.profiles import Config
from uka.reproduce.stages import CRITIC, DATASETS, GIVEN, MECHANISMS, SAID, WRITTEN, probed, second

HIGHER = Criterion(kind="superior", interval="bootstrap")
OURS, UNREAD = "our own test", "claimed; no figure found"
RIVALS = {
    Method.plain: "plain prompting",
    Method.principles: "a PRINCIPLES-style baseline",
    Method.random: "a random choice among its candidates",
    Method.no_uncertainty: "itself without uncertainty",
    Method.no_knowledge: "itself without knowledge",
    Method.no_belief: "itself without belief",
}
BELIEFS = {GIVEN: "With the labels as hypotheses", WRITTEN: "With hypotheses that it writes"}


def _over(margin: float) -> Criterion:
    return Criterion(kind="threshold", margin=margin, interval="bootstrap")


def _outcome(name: str, arms: tuple[str, str], runs: Runs) -> Evidence:
    found = [runs.finished(name, arm) for arm in arms]
    method, baseline = (
        np.mean([[each["score"] for each in run.details["dialogues"]] for run in own], axis=0)
        for own in found
    )
    return over_items(method, baseline, groups=range(len(method)), training_runs=len(found[0]))


def _per_turn(rows: NDArray[Any]) -> float:
    return float(rows[:, 0].sum() / max(1, rows[:, 1].sum()))


def _gain(name: str, rival: str, runs: Runs) -> Evidence:
    found = [runs.finished(name, arm) for arm in (Method.uka, rival)]
    kind = HELPED if rival == Method.principles else "any"  # it writes no other lessons
    method, baseline = (
        np.sum([run.details["gains"][kind] for run in own], axis=0) for own in found
    )
    groups, count = range(len(method)), len(found[0])
    return over_items(method, baseline, groups=groups, training_runs=count, statistic=_per_turn)


def _marks(probe: str, kind: str, runs: Runs) -> NDArray[np.float64]:
    return np.array(runs.finished(MECHANISMS, probe)[0].details[kind], np.float64)


def _over_words(kind: str, runs: Runs) -> Evidence:
    belief, words = (_marks(each, kind, runs)[:, 1:].mean(axis=1) for each in (WRITTEN, SAID))
    return over_items(belief, words, groups=range(len(words)), training_runs=0)


def _belief(probe: str, kind: str, rising: bool, runs: Runs) -> Evidence:
    marks = _marks(probe, kind, runs)
    later, first = marks[:, 1:].mean(axis=1), marks[:, 0]
    return over_items(later, first if rising else None, groups=range(len(marks)), training_runs=0)


def spearman(rows: NDArray[Any]) -> float:
    from scipy.stats import rankdata

    ranks = rankdata(rows, axis=0)
    return float(np.corrcoef(ranks.T)[0, 1]) if np.ptp(ranks, axis=0).all() else 0.0


def _agreement(runs: Runs) -> Evidence:
    if not (rows := runs.finished(MECHANISMS, CRITIC)[0].details["rows"]):
        raise NotRun("the critic named no option")
    pairs, groups = [row[1:] for row in rows], [row[0] for row in rows]
    return over_items(pairs, groups=groups, training_runs=0, statistic=spearman)


def _mechanism_claims(config: Config) -> Iterator[Claim]:
    data = [probed(config, GIVEN).name]
    for probe, setting in BELIEFS.items():
        for kind, labels in LABELS.items():
            key, measure = f"belief/{probe}/{kind}", partial(_belief, probe, kind)
            found = f"{setting}, the belief finds the {kind} above chance from the second message."
            chance = _over(round(100 / len(labels), 1))
            yield Claim(key, found, OURS, data, chance, "%", partial(measure, False))
            rises = f"{setting}, it finds the {kind} more often later than at the first message."
            yield Claim(f"{key}/rises", rises, OURS, data, HIGHER, "points", partial(measure, True))
    for kind in LABELS:
        beats = f"Written hypotheses show the {kind} better than the seeker's own words do."
        yield Claim(
            f"belief/{SAID}/{kind}", beats, OURS, data, HIGHER, "points", partial(_over_words, kind)
        )
    agrees = "The critic's reward correlates with seekers' own ratings above 0.1."
    data = [probed(config, CRITIC).name]
    yield Claim(CRITIC, agrees, OURS, data, _over(0.1), "Spearman's ρ", _agreement)


def _dialogue_claims(config: Config) -> Iterator[Claim]:
    for name, contest in config.contests.items():
        unit, data = "reward" if name == "esconv" else "emotion", [DATASETS[name].name]
        claim = partial(Claim, paper=UNREAD, datasets=data, test=HIGHER, model_labelled=True)
        for rival in contest.rivals:
            statement = f"UKA's dialogues end better than those of {RIVALS[rival]}."
            measure = partial(_outcome, name, (Method.uka, rival))
            yield claim(f"{name}/{rival}", statement, unit=unit, measure=measure)
        for rival in (
            each for each in (Method.principles, Method.random) if each in contest.rivals
        ):
            kind = " of what helps" * (rival == Method.principles)
            statement = f"UKA gains more knowledge{kind} in a training turn than {RIVALS[rival]}."
            measure = partial(_gain, name, rival)
            yield claim(f"{name}/gain/{rival}", statement, unit="novelty", measure=measure)
        if contest.second:
            statement = "On a second backbone, UKA's dialogues end better than plain prompting's."
            measure = partial(_outcome, name, (second(Method.uka), second(Method.plain)))
            yield claim(f"{name}/second-backbone", statement, unit=unit, measure=measure)


def claims(config: Config) -> Iterator[Claim]:
    yield from _mechanism_claims(config)
    yield from _dialogue_claims(config)
