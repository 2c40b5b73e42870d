"""Finished units on disk, each in a folder named after everything that could change its result."""

import hashlib
import json
import math
import random
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icml26.data import LocalData
from icml26.files import atomic_folder
from icml26.harness.units import Context, Run, Unit

FORMAT = 1
OUTCOME_FILE = "outcome.json"


@dataclass(frozen=True)
class UnitStore:
    folder: Path
    device: str
    code: str
    """Identifies the source files and package versions."""
    neighbours: Sequence[Path] = ()
    """The stores of other profiles, whose finished units are copied in."""

    def folder_for(self, unit: Unit, data: Mapping[str, LocalData]) -> Path:
        identity = [
            FORMAT,
            self.code,
            self.device,
            f"{unit.work.__module__}.{unit.work.__qualname__}",
            unit.settings.model_dump(mode="json"),
            unit.seed,
            dict(unit.models),
            {name: local.sha256 for name, local in data.items()},
            [run.folder.name for run in unit.needs],
        ]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        return self.folder / key[:24]

    def load(self, unit: Unit, folder: Path) -> Run | None:
        for source in (folder, *(store / folder.name for store in self.neighbours)):
            try:
                saved = json.loads((source / OUTCOME_FILE).read_bytes())
            except (OSError, ValueError):
                continue
            if source != folder:
                with atomic_folder(folder) as scratch:
                    shutil.copytree(source, scratch, dirs_exist_ok=True)
            return Run(unit, "ok", folder=folder, **saved["outcome"])
        return None

    def discard_partial(self) -> None:
        """Remove what a killed run left half done."""
        for leftover in self.folder.glob(".*.partial"):
            shutil.rmtree(leftover, ignore_errors=True)


def compute(unit: Unit, folder: Path, data: Mapping[str, LocalData], device: str) -> None:
    """Do a unit's work. Its folder appears only once it is complete."""
    random.seed(unit.seed)
    np.random.seed(unit.seed)
    folders = {name: local.folder for name, local in data.items()}
    with atomic_folder(folder) as scratch:
        start = time.perf_counter()
        outcome = unit.work(unit.settings, Context(unit.seed, device, folders, unit.needs, scratch))
        metrics = {name: float(value) for name, value in outcome.metrics.items()}
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise ArithmeticError(f"the metric {name} is {value}")
        saved = {
            "metrics": metrics,
            "details": outcome.details,
            "seconds": time.perf_counter() - start,
        }
        text = json.dumps({"format": FORMAT, "outcome": saved}, default=lambda item: item.tolist())
        (scratch / OUTCOME_FILE).write_text(text)
