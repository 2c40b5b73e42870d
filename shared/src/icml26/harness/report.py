"""Writes report.md, its media, and a self-contained report.html."""

import base64
import io
import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from icml26.files import write_atomically
from icml26.harness import wording
from icml26.harness.exhibits import Audio, Exhibit, Figure, Table
from icml26.harness.results import Results

MEDIA_FOLDER = "figures"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


def write_reports(out: Path, title: str, results: Results, exhibits: Sequence[Exhibit]) -> None:
    media: dict[str, bytes] = {}
    sections = []
    for exhibit in (*_shortfalls(results), *exhibits, *_provenance(results)):
        stem = f"{MEDIA_FOLDER}/{re.sub(r'[^a-z0-9]+', '-', exhibit.title.lower()).strip('-')}"
        files = {}
        if isinstance(exhibit, Figure):
            files[f"{stem}.png"] = _render(exhibit)
        elif isinstance(exhibit, Audio):
            for index, (_, path) in enumerate(exhibit.clips):
                files[f"{stem}-{index}{path.suffix}"] = path.read_bytes()
        if files.keys() & media.keys():
            raise ValueError(f"two exhibits are both stored as {stem}")
        media |= files
        sections.append((type(exhibit).__name__, exhibit, list(files)))

    def data_uri(name: str) -> str:
        return (
            f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(media[name]).decode()}"
        )

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("icml26.harness"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data_uri": data_uri, "text": wording.markdown_text}
    for name, content in media.items():
        write_atomically(out / name, content)
    for name in ("report.md", "report.html"):
        page = templates.get_template(f"{name}.jinja").render(
            title=title, results=results, sections=sections, wording=wording
        )
        write_atomically(out / name, page)


def _render(exhibit: Figure) -> bytes:
    import matplotlib.figure
    from cycler import cycler

    with matplotlib.rc_context(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "font.size": 9,
            "legend.frameon": False,
            "text.parse_math": False,  # labels may hold users' text
        }
    ):
        figure = matplotlib.figure.Figure(exhibit.size, dpi=110, layout="constrained")
        exhibit.draw(figure)
        png = io.BytesIO()
        figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()


def _shortfalls(results: Results) -> list[Table]:
    omitted = [(", ".join(item.experiments), item.cause) for item in results.not_run]
    failed = [
        (run.experiment, run.variant, str(run.seed), run.error or "")
        for run in results.runs
        if run.status == "failed"
    ]
    tables = [
        Table("Not run", "Nothing was put in their place.", ("Experiments", "Cause"), omitted),
        Table("Failed units", "", ("Experiment", "Variant", "Seed", "Error"), failed),
    ]
    return [table for table in tables if table.rows]


def _provenance(results: Results) -> list[Table]:
    data = [
        (item.name, item.origin, f"{item.size:,}", item.licence, item.credit, item.sha256[:12])
        for item in results.datasets
    ]
    setting = results.environment
    versions = {**setting.packages, **setting.models}
    environment = [
        ("Hardware", setting.hardware),
        ("Commit", setting.commit or "unknown"),
        ("Versions", ", ".join(f"{name} {version}" for name, version in versions.items())),
    ]
    return [
        Table("Data", "", ("Name", "Origin", "Items", "Licence", "Credit", "SHA-256"), data),
        Table("Environment", "results.json holds the config and every run.", ("", ""), environment),
    ]
