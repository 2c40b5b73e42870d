"""The format of results.json."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from icml26.data.declare import Origin
from icml26.errors import UserError
from icml26.settings import Settings, first_problem

FORMAT = 1

Verdict = Literal["supported", "not supported", "inconclusive", "not run"]


class Criterion(Settings):
    """What must hold, fixed before the first run. With d = method − baseline:

    superior: d > margin.  non-inferior: d > −margin.  threshold: method > margin.
    With `better="lower"` these read d < −margin, d < margin and method < margin.
    """

    kind: Literal["superior", "non-inferior", "threshold"]
    margin: float = 0.0
    interval: Literal["t", "bootstrap"] = "t"
    better: Literal["higher", "lower"] = "higher"

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1

    @property
    def bound(self) -> float:
        """The value that the measured interval has to clear."""
        factor = {"superior": self.sign, "non-inferior": -self.sign, "threshold": 1}[self.kind]
        return factor * self.margin + 0.0  # adding zero turns −0.0 into 0.0


class Measured(Settings):
    mean: float
    low: float
    high: float
    n: int
    unit: str


class Scores(Settings):
    method: float
    baseline: float | None
    chance: float | None


class ClaimResult(Settings):
    id: str
    statement: str
    paper: str
    datasets: list[str]
    test: Criterion
    measured: Measured | None = None
    scores: Scores | None = None
    verdict: Verdict
    note: str


class DatasetRecord(Settings):
    name: str
    origin: Origin
    size: int
    sha256: str
    licence: str
    credit: str


class RunRecord(Settings):
    experiment: str
    variant: str
    seed: int
    status: Literal["ok", "failed"]
    metrics: dict[str, float]
    error: str | None = None


class Omission(Settings):
    experiments: list[str]
    cause: str


class Environment(Settings):
    commit: str
    packages: dict[str, str]
    models: dict[str, str]
    hardware: str


class Results(Settings):
    format: Literal[1] = 1
    paper: str
    profile: str
    scale: str
    config: dict[str, Any]
    seconds: float
    environment: Environment
    datasets: list[DatasetRecord]
    claims: list[ClaimResult]
    not_run: list[Omission]
    runs: list[RunRecord]

    def to_json(self) -> str:
        """Indented, but with one line a run, so that thousands of runs stay small and diff well."""
        head = self.model_dump_json(indent=1, exclude={"runs"}).removesuffix("\n}")
        runs = ",\n".join(f"  {run.model_dump_json(exclude_none=True)}" for run in self.runs)
        return f'{head},\n "runs": [\n{runs}\n ]\n}}\n'


def load_results(path: Path) -> Results:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path}: not valid JSON ({error})") from error
    found = content.get("format") if isinstance(content, dict) else None
    if found != FORMAT:
        raise UserError(f"{path}: results format {found} is unknown; this release reads {FORMAT}")
    try:
        return Results.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from error
