"""The evaluation harness. A paper declares a `Reproduction`; the harness runs and judges it."""

from icml26.harness.claims import Claim, Evidence, over_items, over_seeds
from icml26.harness.exhibits import Audio, Dialogue, Exhibit, Figure, Table
from icml26.harness.reproduction import Profile, Reproduction
from icml26.harness.results import Criterion, Results, load_results
from icml26.harness.runner import reproduce
from icml26.harness.units import Context, NotRun, Outcome, Run, Runs, Unit

__all__ = [
    "Audio",
    "Claim",
    "Context",
    "Criterion",
    "Dialogue",
    "Evidence",
    "Exhibit",
    "Figure",
    "NotRun",
    "Outcome",
    "Profile",
    "Reproduction",
    "Results",
    "Run",
    "Runs",
    "Table",
    "Unit",
    "load_results",
    "over_items",
    "over_seeds",
    "reproduce",
]
