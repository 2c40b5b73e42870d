"""`make site`: the recorded reports as static pages, behind one index."""

import html
import shutil
import sys
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt

from icml26.catalogue import PAPERS
from icml26.files import write_atomically
from icml26.harness import wording
from icml26.harness.report import MEDIA_FOLDER
from icml26.recording import recorded, results_folder


def _write_page(path: Path, title: str, markdown: str) -> None:
    style = jinja2.PackageLoader("icml26.harness").get_source(jinja2.Environment(), "style.css")[0]
    body = MarkdownIt("js-default").render(markdown)  # this preset has tables, and no raw HTML
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    write_atomically(
        path,
        f'<!doctype html>\n<html lang="en">{head}<title>{html.escape(title)}</title>\n'
        f'<style>\n{style}</style>\n<div class="scroll">{body}</div></html>\n',
    )


def build(root: Path, site: Path) -> None:
    index = ["# icml26"]
    for paper, purpose in PAPERS.items():
        index += [f"## {paper}", wording.markdown_text(purpose)]
        for profile in ("laptop", "full", "paper"):
            if results := recorded(root, paper, profile):
                source, target = results_folder(root, paper, profile), site / paper / profile
                report = (source / "report.md").read_text("utf-8")
                _write_page(target / "index.html", f"{paper}: {profile} run", report)
                if (source / MEDIA_FOLDER).is_dir():
                    shutil.copytree(
                        source / MEDIA_FOLDER, target / MEDIA_FOLDER, dirs_exist_ok=True
                    )
                link = f"[{profile} run]({paper}/{profile}/index.html)"
                index.append(f"- {link}: {wording.tally(results)}")
    _write_page(site / "index.html", "icml26", "\n\n".join(index))


if __name__ == "__main__":
    build(Path(), Path(sys.argv[1]))
