"""What `reproduce` prints."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from icml26 import log
from icml26.data import cached_folder
from icml26.harness import wording
from icml26.harness.results import Results
from icml26.harness.units import Unit

COLOURS = {"supported": "green", "not supported": "red", "inconclusive": "yellow", "not run": "dim"}


def print_verdicts(results: Results) -> None:
    log.print_table(
        ("claim", "verdict", "measured [95% interval]", "needs"),
        [
            (
                claim.id,
                Text(claim.verdict, COLOURS[claim.verdict]),
                wording.measured(claim),
                wording.needs(claim),
            )
            for claim in results.claims
        ],
    )
    print(f"\n{wording.tally(results)}, in {wording.duration(results.seconds)}")
    if results.profile == "smoke":
        print("the smoke profile only exercises the code, and gives no verdicts")
    for omission in results.not_run:
        print(f"not run: {omission.cause}")


def describe_plan(units: Sequence[Unit]) -> dict[str, Any]:
    datasets = dict.fromkeys(dataset for unit in units for dataset in unit.datasets)
    return {
        "runs": [
            {
                "experiment": unit.experiment,
                "variant": unit.variant,
                "seed": unit.seed,
                "parameters": unit.parameters,
            }
            for unit in units
        ],
        "models": {name: revision for unit in units for name, revision in unit.models.items()},
        "datasets": [
            {"name": dataset.name, "cached": cached_folder(dataset).is_dir(), "urls": dataset.urls}
            for dataset in datasets
        ],
    }


def print_plan(plan: dict[str, Any]) -> None:
    experiments: dict[str, list[dict[str, Any]]] = {}
    for run in plan["runs"]:
        experiments.setdefault(run["experiment"], []).append(run)
    rows = []
    for name, runs in experiments.items():
        sizes = [run["parameters"] for run in runs if run["parameters"] is not None]
        extremes = sorted({min(sizes), max(sizes)}) if sizes else []
        variants = len({run["variant"] for run in runs})
        rows.append((name, str(variants), str(len(runs)), " to ".join(f"{n:,}" for n in extremes)))
    log.print_table(("experiment", "variants", "runs", "parameters"), rows)
    print(f"\n{len(plan['runs']):,} runs in all\n")
    if plan["models"]:
        log.print_table(("pretrained model", "revision"), plan["models"].items())
    log.print_table(
        ("data set", "cached", "downloads"),
        [
            (item["name"], "yes" if item["cached"] else "no", "\n".join(item["urls"]) or "none")
            for item in plan["datasets"]
        ],
    )
