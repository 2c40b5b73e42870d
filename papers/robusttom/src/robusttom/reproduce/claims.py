"""The claims, each with its test and margin."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from icml26.harness import Claim, Criterion, Evidence, NotRun, Runs, over_items
from robusttom.audit.library import FIRST_TO_LEAVE, OUTERMOST_LEAVES
from robusttom.datasets import REAL
from robusttom.defaults import Method
from robusttom.reproduce.profiles import Config
from robusttom.reproduce.stages import AUDIT, METHOD, START, datasets_of, methods_of

HIGHER = Criterion(kind="superior", interval="bootstrap")
MARGIN = 20
PUBLISHED_VERDICTS = {"tomi": "prone", "hi-tom": "prone"} | dict.fromkeys(
    ("opentom", "tomato", "mmtom-qa", "muma-tom"), "free"
)
RIVALS = {
    Method.sft: "SFT on answers",
    Method.rft: "reinforcement without thinking",
    Method.trace_sft: "SFT on the warm start's kind of trace",
}
SETTINGS = {
    "clean/test": ("in distribution", "89.14 against SFT's 83.14 on OpenToM"),
    "clean/higher-orders": ("at orders 3 and 4, after 1 and 2", "74.33 against SFT's 65.33"),
    "clean/unseen-domain": (
        "in a domain where it has never been asked about a belief",
        "71.0 against SFT's 63.5 on ExploreToM",
    ),
    "clean/counterfactual": ("on both of a story and its twin", "a drop of 7.90 against 17.14"),
    "frames/test": ("on stories as frames", "82.20 against SFT's 74.75 on video"),
    "opentom": ("on OpenToM", "89.14 against SFT's 83.14, trained on it"),
    "tomato": ("on ToMATO", "2.08 above SFT, trained on it"),
}
_ATTENTION = (METHOD, "attention_share")
CUE_CLAIMS: dict[str, tuple[str, tuple[str, str], tuple[str, str]]] = {
    "attention": (
        "gives cues more attention than their share of the story",
        _ATTENTION,
        (METHOD, "text_share"),
    ),
    "attention/sft": (
        "gives cues more attention than SFT does",
        _ATTENTION,
        (Method.sft, "attention_share"),
    ),
    "attention/trace-sft": (
        "gives cues more attention than SFT on traces, whose replies have the same form",
        _ATTENTION,
        (Method.trace_sft, "attention_share"),
    ),
    "masking": (
        "does better with other tokens masked than with the cues masked",
        (METHOD, "others_masked"),
        (METHOD, "cues_masked"),
    ),
}
"""Each in words, with the (arm, measure) that should be the higher and the lower."""


def _threshold(margin: float, above: bool = True) -> Criterion:
    better = "higher" if above else "lower"
    return Criterion(kind="threshold", margin=margin, interval="bootstrap", better=better)  # type: ignore[arg-type]


def audited(runs: Runs, name: str) -> Any:
    return runs.finished(AUDIT, name)[0].details


def _gain(name: str, runs: Runs) -> Evidence:
    found = audited(runs, name)
    groups, gains = np.array(found["gains"]["all"]).T
    lexical = found["audit"]["slices"][0]["lexical"]["score"]
    note = f"The audit's verdict is {found['audit']['verdict']}, and S_lex is {lexical:.3f}."
    return over_items(100 * gains, groups=groups, training_runs=0, note=note)


def _rule_accuracy(rule: str, lowest_order: int, runs: Runs) -> Evidence:
    found = audited(runs, "hi-tom")
    rows = np.array(found["orders"]) >= lowest_order
    credit, groups = np.array(found["credit"][rule]), np.array(found["groups"])
    return over_items(100 * credit[rows], groups=groups[rows], training_runs=0)


def _belief_against_intention(names: Sequence[str], both: bool, runs: Runs) -> Evidence:
    """Rows are (gain, weight), where the weights make every set count alike."""
    found = {name: audited(runs, name)["gains"] for name in names}
    found = {k: v for k, v in found.items() if not both or {"belief", "intention"} <= v.keys()}
    arms: dict[str, list[tuple[float, float]]] = {"belief": [], "intention": []}
    groups = []
    for name, gains in found.items():
        for sort in sorted(arms.keys() & gains.keys()):
            for group, gain in gains[sort]:
                groups.append(f"{name} {group}")
                for arm, rows in arms.items():
                    rows.append((100 * gain, (arm == sort) / len(gains[sort])))
    if not all(any(weight for _, weight in rows) for rows in arms.values()):
        raise NotRun("the audited sets lack belief or intention questions")

    def mean(rows: Any) -> float:
        return rows[:, 0] @ rows[:, 1] / (rows[:, 1].sum() or 1)

    note = f"Over {', '.join(found)}." + ("" if both else " The sets themselves differ too.")
    return over_items(*arms.values(), groups=groups, training_runs=0, statistic=mean, note=note)


def _audit_claims(config: Config) -> Iterator[Claim]:
    def claim(key: str, statement: str, paper: str, names: Sequence[str], *rest: Any) -> Claim:
        data = [each.name for each in datasets_of(config, names)]
        return Claim(f"audit/{key}", statement, paper, data, *rest)

    for name in config.audited:
        published = PUBLISHED_VERDICTS.get(name)
        prone = published == "prone" or name.startswith("prone/")
        title = REAL[name].description if name in REAL else f"our {name.partition('/')[0]} stories"
        yield claim(
            name.removesuffix("/train"),
            f"On {title}, the best rule gains {'over' if prone else 'under'} {MARGIN} points.",
            f"shortcut-{published}" if published else "not audited",
            [name],
            _threshold(MARGIN, prone),
            "points",
            partial(_gain, name),
        )
    for key, rule, order, least, paper in (
        (
            ("outermost-agent", OUTERMOST_LEAVES, 1, 90, "95%"),
            ("first-to-leave", FIRST_TO_LEAVE, 1, 90, "95%, for the outermost agent"),
            ("first-to-leave-deep", FIRST_TO_LEAVE, 3, 90, "99%, for the outermost agent"),
        )
        if "hi-tom" in config.audited
        else ()
    ):
        yield claim(
            f"hi-tom/{key}",
            f"On Hi-ToM's orders {order} to 4, where the object was {rule.name} is right more "
            f"than {least}% of the time.",
            paper,
            ["hi-tom"],
            _threshold(least),
            "%",
            partial(_rule_accuracy, rule.name, order),
        )
    names = [name for name in config.audited if name in REAL] or config.audited
    for key, both, where in (("across", False, "all sets"), ("within", True, "sets with both")):
        yield claim(
            f"belief-against-intention/{key}",
            f"Over {where}, rules gain more on belief questions than on intention questions.",
            "state tracking is the more shortcut-prone",
            names,
            HIGHER,
            "points",
            partial(_belief_against_intention, names, both),
        )


def measured(runs: Runs, suite: str, arm: str, test: str, key: str) -> Any:
    """For each item, the mean over seeds."""
    return np.mean([run.details[test][key] for run in runs.finished(suite, arm)], axis=0)


def _compare(test: str, method: tuple[str, str], rival: tuple[str, str], runs: Runs) -> Evidence:
    finished = runs.finished(*method)
    return over_items(
        *(measured(runs, *arm, test, "right") for arm in (method, rival)),
        groups=finished[0].details[test]["groups"],
        training_runs=len(finished),
        chance=finished[0].details[test]["chance"],
    )


def _cues(method: tuple[str, str], rival: tuple[str, str], runs: Runs) -> Evidence:
    finished = runs.finished("clean", METHOD)
    return over_items(
        *(measured(runs, "clean", arm, "cues", key) for arm, key in (method, rival)),
        groups=finished[0].details["cues"]["groups"],
        training_runs=len(finished),
    )


def _training_claims(config: Config) -> Iterator[Claim]:
    def claim(key: str, statement: str, paper: str, test: str, measure: Any, rule: Any) -> Claim:
        data = [each.name for each in datasets_of(config, ["clean/train", test])]
        return Claim(key, statement, paper, data, rule, "points", measure)

    for name, suite in config.suites.items():
        for test in suite.tests if name != "prone" else ():
            where, figure = SETTINGS.get(test, (f"on {test}", "no figure found"))
            papers = {Method.sft: figure, Method.rft: "about 7 points, over all clean sets"}
            rivals: dict[str, str] = {m: RIVALS[m] for m in reversed(methods_of(name)[1:])}
            rivals |= {START: "the model that it started from"} if test.endswith("/test") else {}
            for rival, words in rivals.items():
                yield claim(
                    f"{test.removeprefix('clean/')}/{rival.partition(',')[0]}",
                    f"Thinking-RFT beats {words}, {where}.",
                    papers.get(rival, "our own control"),  # type: ignore[call-overload]
                    test,
                    partial(_compare, test, (name, METHOD), (name, rival)),
                    HIGHER,
                )
    if {"clean", "prone"} <= config.suites.keys():
        yield claim(
            "prone/ranking",
            "Trained and tested on shortcut-prone stories, SFT is within 2 points of Thinking-RFT.",
            "95.8 against 94.3 on ExploreToM",
            "prone/test",
            partial(_compare, "prone/test", ("prone", Method.sft), ("prone", METHOD)),
            Criterion(kind="non-inferior", margin=2, interval="bootstrap"),
        )
        for method in methods_of("prone"):
            yield claim(
                f"prone/harm/{method}",
                f"On clean stories, {method} does better after clean than after prone tuning.",
                "no figure found",
                "clean/test",
                partial(_compare, "clean/test", ("clean", method), ("prone", method)),
                HIGHER,
            )
    for key, (statement, higher, lower) in CUE_CLAIMS.items() if "clean" in config.suites else ():
        measure, paper = partial(_cues, higher, lower), "shown in attention maps"
        yield claim(
            f"cues/{key}", f"Thinking-RFT {statement}.", paper, "clean/test", measure, HIGHER
        )


def claims(config: Config) -> Iterator[Claim]:
    yield from _audit_claims(config)
    yield from _training_claims(config)
