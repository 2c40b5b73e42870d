"""The claims, each with its test and margin."""

from collections.abc import Callable, Iterator
from functools import partial

from icml26.harness import Claim, Criterion, Evidence, Runs, over_items
from kbqar1.reproduce.outcomes import ARMS, SFT_ALONE, Outcomes
from kbqar1.reproduce.profiles import Config, Suite
from kbqar1.reproduce.stages import METHOD, PLAIN_SFT, SFT
from kbqar1.reproduce.suites import datasets_of
from kbqar1.world_questions import NEW_COMPOSITION, NEW_WORDING

HIGHER = Criterion(kind="superior", interval="bootstrap")
LOWER = Criterion(kind="superior", interval="bootstrap", better="lower")
RIVALS = {
    SFT_ALONE: ("SFT alone", 80.2),
    "RL alone": ("reinforcement with no SFT", 75.1),
    "single turn": ("the same training with all actions in one turn", 49.8),
    "no gate": ("the same reinforcement without the relation gate", 67.1),
    "plain rejection": ("the same training after plain rejection sampling", 78.3),
    "no format reward": ("the same training without the format reward", 84.2),
}
"""Each in words, and its published F1 on GrailQA, where the method has 86.1."""


def _compare(rival: str | None, subset: str, measure: str, found: Outcomes) -> Evidence:
    rows = found.rows(subset)
    return over_items(
        found.scores(METHOD, measure)[rows],
        found.scores(rival, measure)[rows] if rival else None,
        groups=found.labels()[rows, 1],
        training_runs=found.seeds,
        note=f"Chosen on validation: {found.variant(rival)}." if rival == SFT_ALONE else "",
    )


def _acceptance(found: Outcomes) -> Evidence:
    referenced, plain = (found.scores(arm, "accepted") for arm in (SFT, PLAIN_SFT))
    return over_items(
        referenced, plain, groups=found.labels("train")[:, 1], training_runs=found.seeds
    )


def _suite_claims(name: str, suite: Suite) -> Iterator[Claim]:
    def claim(
        key: str,
        statement: str,
        paper: str,
        test: Criterion,
        measure: Callable[[Outcomes], Evidence],
    ) -> Claim:
        def of_runs(runs: Runs) -> Evidence:
            return measure(Outcomes(runs, name))

        datasets = [dataset.name for dataset in datasets_of(suite.parts)]
        unit = "F1" if test.kind == "threshold" else "points"
        return Claim(
            f"{name}/{key}".replace(" ", "-").lower(),
            statement,
            paper,
            datasets,
            test,
            unit,
            of_runs,
        )

    for arm in ARMS:
        words, published = RIVALS[arm]
        statement = f"SFT and then reinforcement give a higher F1 than {words}."
        paper = f"86.1 against {published} on GrailQA"
        yield claim(f"f1/{arm}", statement, paper, HIGHER, partial(_compare, arm, "", "F1"))
    statement = "The teacher's episodes are accepted more often with the reference than without."
    if not suite.teacher:
        statement += " (Easy to meet: this teacher was drilled to follow hints.)"
    yield claim("acceptance", statement, "67.0% against 39.3% on GrailQA", HIGHER, _acceptance)
    for arm in (SFT_ALONE, "single turn", "no gate"):
        statement = (
            "In fewer episodes does the policy name a relation that the graph lacks at that place "
            f"than after {RIVALS[arm][0]}."
        )
        measure = partial(_compare, arm, "", "absent relation")
        yield claim(f"absent relations/{arm}", statement, "no figure found", LOWER, measure)
    kinds = {"world": (NEW_WORDING, NEW_COMPOSITION), "GrailQA": ("zero-shot", "compositional")}
    for kind in kinds.get(suite.parts[0], (NEW_WORDING,)):
        statement = f"On questions of the kind “{kind}”, its F1 is higher than after SFT alone."
        measure = partial(_compare, SFT_ALONE, kind, "F1")
        yield claim(f"{kind}/sft alone", statement, "our own test", HIGHER, measure)
    if "PQ-2H" in suite.parts:
        test = Criterion(kind="threshold", margin=80, interval="bootstrap")
        statement = "Its F1 on two-hop PathQuestion is above 80."
        yield claim(
            "two hops", statement, "our own target", test, partial(_compare, None, "PQ-2H", "F1")
        )


def claims(config: Config) -> Iterator[Claim]:
    for name, suite in config.suites.items():
        yield from _suite_claims(name, suite)
