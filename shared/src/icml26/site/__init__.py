"""`make site`: the recorded results and the manuals, as static pages that need no network."""

import shutil
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from markupsafe import Markup

from icml26.catalogue import PAPERS
from icml26.files import atomic_folder, write_atomically
from icml26.harness import Results, wording
from icml26.harness.results import Verdict
from icml26.pages import render_page
from icml26.recording import GENERATED, recorded, results_folder
from icml26.site.markdown import Manuals

PROFILES = ("laptop", "full", "paper")


@dataclass(frozen=True)
class Recording:
    results: Results
    exhibits: Markup
    """Its report, from the end of the claims on."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(claim.verdict for claim in self.results.claims)


def _recordings(manuals: Manuals, paper: str, page: Path) -> list[Recording]:
    found = []
    for profile in PROFILES:
        if results := recorded(manuals.root, paper, profile):
            report = results_folder(Path(), paper, profile) / "report.md"
            after_claims = (manuals.root / report).read_text("utf-8").split("\n## ")[2:]
            text = "".join(f"\n### {section}" for section in after_claims)
            found.append(Recording(results, manuals.html(text, report, page, f"{profile}-")))
    return found


def _write(site: Path, page: Path, template: str, **values: Any) -> None:
    home = "../" * (len(page.parts) - 1)
    common = {"home": home, "wording": wording, "verdicts": get_args(Verdict)}
    text = render_page(__name__, f"templates/{template}.html.jinja", **common, **values)
    write_atomically(site / page, text)


def build(root: Path, out: Path) -> None:
    with atomic_folder(out) as site:
        manuals, recordings = Manuals(root, site), {}
        for source, page in manuals.pages.items():
            text = (root / source).read_text("utf-8")
            title = text.partition("\n")[0].lstrip("# ")
            if (paper := source.parent.name) in PAPERS:
                recordings[paper] = _recordings(manuals, paper, page)
                # The claims follow in full, so the README's short table is left out.
                body = manuals.html(GENERATED.sub("", text), source, page)
                values = {"paper": paper, "recordings": recordings[paper]}
                _write(site, page, "paper", title=title, body=body, **values)
            else:
                _write(site, page, "manual", title=title, body=manuals.html(text, source, page))
        _write(site, Path("index.html"), "front", title="icml26", papers=PAPERS, runs=recordings)
        styles = (files(p).joinpath("templates/style.css") for p in ("icml26.harness", __name__))
        write_atomically(site / "style.css", "".join(each.read_text("utf-8") for each in styles))
        shutil.copyfile(str(files(__name__) / "templates/filter.js"), site / "filter.js")
