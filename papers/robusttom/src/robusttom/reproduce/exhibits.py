"""The report's tables, plots and sample replies."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from icml26.harness import Dialogue, Exhibit, Figure, NotRun, Runs, Table
from icml26.optimisation import loss_curve
from robusttom.audit.rules import Rule
from robusttom.defaults import Method
from robusttom.reproduce.claims import PUBLISHED_VERDICTS, audited, measured
from robusttom.reproduce.profiles import Config
from robusttom.reproduce.stages import (
    AUDIT,
    METHOD,
    START,
    START_DIRECT,
    best_variant,
    methods_of,
)

if TYPE_CHECKING:
    import matplotlib.figure

POINTS = 10


def _audits(config: Config, runs: Runs) -> Exhibit:
    def rule(found: Any) -> str:
        best = found["best"]
        name = best["rule"].get("name") or Rule.model_validate(best["rule"])
        return f"{name}: {best['accuracy']:.0%} against {best['baseline']:.0%}"

    rows = []
    for name in config.audited:
        with suppress(NotRun):
            report, metrics = audited(runs, name)["audit"], runs.get(AUDIT, name, 0).metrics
            whole, *parts = report["slices"]
            flagged = [f"{each['slice']} ({rule(each)})" for each in parts if each["flagged"]]
            rows.append(
                [
                    name,
                    PUBLISHED_VERDICTS.get(name, ""),
                    report["verdict"],
                    rule(whole),
                    f"{whole['lexical']['score']:.3f}",
                    "" if whole["flagged"] else "; ".join(flagged),
                    f"{metrics['proposed']:.0f} ({metrics['proposed shortcuts']:.0f})",
                ]
            )
    header = ["set", "paper", "ours", "best rule", "S_lex", "prone parts", "proposed (flagged)"]
    return Table("Audits", "The paper's verdicts are on whole sets.", header, rows)


def _accuracies(config: Config, runs: Runs, name: Any) -> Exhibit:
    suite, rows = config.suites[name], []
    for arm in (START_DIRECT, START, *reversed(methods_of(name))):
        label = best_variant(runs, name, suite, arm) if isinstance(arm, Method) else arm
        rows.append([label, *(f"{runs.mean(name, arm, test):.1f}" for test in suite.tests)])
    details = runs.finished(name, METHOD)[0].details
    rows.append(["chance", *(f"{details[test]['chance']:.1f}" for test in suite.tests)])
    caption = "With the rate chosen on validation. A counterfactual pair counts if both are right."
    return Table(f"Accuracy after {name} stories, %", caption, ["model", *suite.tests], rows)


def _cues(config: Config, runs: Runs) -> Exhibit:
    keys = ("text_share", "attention_share", "accuracy", "cues_masked", "others_masked")
    rows = [
        [str(arm), *(f"{measured(runs, 'clean', arm, 'cues', key).mean():.1f}" for key in keys)]
        for arm in (Method.sft, Method.trace_sft, METHOD)
    ]
    header = ["model", *(key.replace("_", " ") for key in keys)]
    return Table("Anchor cues, %", "Their shares, and accuracy with tokens masked.", header, rows)


def _draw(histories: dict[str, Any], figure: "matplotlib.figure.Figure") -> None:
    titles = {"accuracy": "right samples, %", "equal_groups": "groups with equal rewards, %"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for label, history in histories.items():
            values = loss_curve([100 * step[key] for step in history], POINTS)
            steps = loss_curve(range(1, len(history) + 1), POINTS)
            axes.plot(steps, values, "-" if METHOD in label else "--", label=label)
        axes.set(xlabel="step", ylabel=title)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def _curves(config: Config, runs: Runs) -> Exhibit:
    histories = {
        f"{name}, {method}": runs.finished(name, method)[0].unit.needs[0].details["history"]
        for name in config.suites
        for method in methods_of(name)
        if method.reinforces
    }
    caption = "On training questions. A group whose samples all earn the same teaches nothing."
    return Figure("Reinforcement", caption, partial(_draw, histories))


def _sample(config: Config, runs: Runs) -> Exhibit:
    replies = {
        str(arm): runs.finished("clean", arm)[0].details["clean/test"]["sample"]
        for arm in (METHOD, Method.sft)
    }
    asked, _, solution = replies[METHOD]
    turns = [("story", asked), *((arm, said[1]) for arm, said in replies.items())]
    return Dialogue("The second test question", f"The answer is {solution}.", turns)


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    makers: list[Callable[[Config, Runs], Exhibit]] = [_audits]
    makers += [partial(_accuracies, name=name) for name in config.suites]
    for make in (*makers, _cues, _curves, _sample):
        with suppress(NotRun):
            yield make(config, runs)
