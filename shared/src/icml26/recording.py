"""`make record`: copies a run into a paper's results/, and regenerates the READMEs' tables."""

import re
import shutil
import sys
from pathlib import Path

from icml26.catalogue import PAPERS
from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.harness import Results, load_results, wording
from icml26.harness.report import MEDIA_FOLDER

GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- /generated -->)", re.S)


def results_folder(root: Path, paper: str, profile: str) -> Path:
    return root / "papers" / paper / "results" / ("" if profile == "laptop" else profile)


def recorded(root: Path, paper: str, profile: str) -> Results | None:
    path = results_folder(root, paper, profile) / "results.json"
    return load_results(path) if path.is_file() else None


def _claims_table(results: Results) -> str:
    rows = [
        (claim.id, claim.verdict, wording.measured(claim), wording.scores(claim), claim.paper)
        for claim in results.claims
    ]
    header = ("Claim", "Verdict", "Measured [95% interval]", "Scores", "Published")
    summary = (
        f"{wording.tally(results)}, in {wording.duration(results.seconds)} "
        f"({results.environment.hardware})."
    )
    return f"{summary}\n\n{wording.markdown_table(header, rows)}\n"


def _papers_table(root: Path) -> str:
    lines = ["| Paper | What it is for | Laptop run | Full run |", "| --- | --- | --- | --- |"]
    for paper, purpose in PAPERS.items():
        cells = [f"[{paper}](papers/{paper})", wording.markdown_text(purpose)]
        for profile in ("laptop", "full"):
            report = results_folder(Path(), paper, profile) / "report.md"
            results = recorded(root, paper, profile)
            cells.append(f"[{wording.tally(results)}]({report.as_posix()})" if results else "")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def regenerated_readmes(root: Path) -> dict[Path, str]:
    """What each README should hold, given the recorded results."""
    tables = {root / "README.md": _papers_table(root)}
    for paper in PAPERS:
        if results := recorded(root, paper, "laptop"):
            tables[root / "papers" / paper / "README.md"] = _claims_table(results)
    readmes = {}
    for path, table in tables.items():
        parts = GENERATED.split(path.read_text("utf-8"))
        if len(parts) != 2:
            raise UserError(f"{path}: needs one <!-- generated --> ... <!-- /generated --> block")
        readmes[path] = table.join(parts)
    return readmes


def record(root: Path, paper: str, profile: str) -> None:
    run, target = root / "runs" / paper / profile, results_folder(root, paper, profile)
    shutil.rmtree(target / MEDIA_FOLDER, ignore_errors=True)
    # Only the media that this report shows, since a folder may have served other configs.
    report = (run / "report.md").read_text("utf-8")
    for name in ("results.json", "report.md", *re.findall(rf"\]\(({MEDIA_FOLDER}/.+?)\)", report)):
        write_atomically(target / name, (run / name).read_bytes())
    for path, text in regenerated_readmes(root).items():
        write_atomically(path, text)


if __name__ == "__main__":
    record(Path(), *sys.argv[1:])
