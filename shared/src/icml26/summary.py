"""`make reproduce-all`'s last table: `python -m icml26.summary PROFILE PAPER[:failed]...`."""

import sys
from pathlib import Path

from icml26 import comparing, log
from icml26.errors import UserError
from icml26.harness import wording
from icml26.recording import recorded

HEADER = ("paper", "run", "verdicts", "time", "against the recorded run")


def row(root: Path, profile: str, entry: str) -> list[str]:
    """A run that failed shows nothing more, as its folder may hold an earlier run's results."""
    paper, _, failed = entry.partition(":")
    if failed:
        return [paper, "failed", "", "", ""]
    try:
        run = comparing.read_run(root / "runs" / paper / profile)
    except UserError:
        return [paper, "no results", "", "", ""]
    earlier = recorded(root, paper, profile)
    against = comparing.tally(comparing.compare(run, earlier)) if earlier else ""
    return [paper, "ok", wording.tally(run), wording.duration(run.seconds), against]


if __name__ == "__main__":
    rows = [row(Path(), sys.argv[1], entry) for entry in sys.argv[2:]]
    log.print_table(HEADER, rows)
    sys.exit(any(each[1] == "failed" for each in rows))
