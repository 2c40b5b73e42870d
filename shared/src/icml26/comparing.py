"""Whether a fresh run agrees with a recorded one, claim by claim."""

import importlib.metadata
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from icml26.errors import UserError
from icml26.files import require_file
from icml26.harness import Results, load_results, wording
from icml26.harness.results import ClaimResult
from icml26.recording import results_folder

Agreement = Literal["agrees", "compatible", "differs", "not compared"]
MAX_BYTES = 500_000_000
ROUNDING = 1e-6


@dataclass(frozen=True)
class Comparison:
    id: str
    agreement: Agreement
    first: ClaimResult | None
    second: ClaimResult | None

    def row(self) -> dict[str, object]:
        runs = [
            c and c.model_dump(include={"verdict", "measured"}) for c in (self.first, self.second)
        ]
        return {"id": self.id, "agreement": self.agreement, "runs": runs}

    def cells(self) -> list[str]:
        both = (self.first, self.second)
        runs = (f"{c.verdict} {wording.measured(c)}".strip() if c else "absent" for c in both)
        return [self.id, self.agreement, *runs]


def read_run(run: Path) -> Results:
    """An output folder, or its results.json."""
    require_file(path := run / "results.json" if run.is_dir() else run, MAX_BYTES)
    return load_results(path)


def recorded_like(run: Results) -> Path:
    """In the checkout that we are in, or else in the one that the paper was installed from."""
    places = [Path.cwd()]
    for distribution in importlib.metadata.distributions(name=f"icml26-{run.paper}"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "dir_info" in origin:
            places.append(Path(url2pathname(urlsplit(origin["url"]).path)))
    for root in (each for place in places for each in (place, *place.parents)):
        if (path := results_folder(root, run.paper, run.profile) / "results.json").is_file():
            return path
    raise UserError(
        f"found no recorded {run.profile} run of {run.paper}; "
        "run this in a checkout, or name a second run"
    )


def _agreement(first: ClaimResult | None, second: ClaimResult | None) -> Agreement:
    if not (first and second and first.measured and second.measured) or first.test != second.test:
        return "not compared"
    one, other = first.measured, second.measured
    slack = ROUNDING * max(abs(one.mean), abs(other.mean))
    if max(one.low, other.low) - min(one.high, other.high) > slack:
        return "differs"
    return "agrees" if first.verdict == second.verdict else "compatible"


def compare(first: Results, second: Results) -> list[Comparison]:
    """Two claims differ if their intervals are apart, as those of opposite verdicts always are."""
    if first.paper != second.paper:
        raise UserError(f"one run is of {first.paper}, and the other of {second.paper}")
    ones, others = ({claim.id: claim for claim in run.claims} for run in (first, second))
    return [
        Comparison(key, _agreement(ones.get(key), others.get(key)), ones.get(key), others.get(key))
        for key in ones | others
    ]


def differences(first: Results, second: Results) -> list[str]:
    """What was not the same in how the two were run."""
    one, other = (_circumstances(run) for run in (first, second))
    return [name for name in one | other if one.get(name) != other.get(name)]


def _circumstances(run: Results) -> dict[str, object]:
    setting = run.environment
    return {
        **{f"the setting {key}": value for key, value in run.config.items()},
        **{f"the data set {each.name}": each.sha256 for each in run.datasets},
        "the pretrained models": setting.models,
        "package versions": setting.packages,
        "the commit": setting.commit,
        "the hardware": setting.hardware,
    }


def tally(comparisons: list[Comparison]) -> str:
    words = {"agrees": "agree", "compatible": "compatible", "differs": "differ"}
    counts = {
        words.get(kind, kind): sum(each.agreement == kind for each in comparisons)
        for kind in (*words, "not compared")
    }
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count)
