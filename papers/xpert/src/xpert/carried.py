"""Four domains of real text that need no download, as every installation carries them."""

import ast
import importlib.metadata
import importlib.util
import re
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from pydoc_data.topics import topics

from icml26.records import write_records

CHARACTERS = 300_000
LONGEST = 6000


def _code() -> Iterator[str]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        yield path.read_text("utf-8", "replace")


def _maths() -> Iterator[str]:
    """The docstrings of SciPy's statistics."""
    spec = importlib.util.find_spec("scipy")
    for path in sorted(Path(spec.origin if spec and spec.origin else "").parent.glob("stats/*.py")):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield (ast.get_docstring(node) or "").partition("Examples\n")[0]


def _licences() -> Iterator[str]:
    for package in ("matplotlib", "numpy", "scipy", "torch", "transformers"):
        for file in importlib.metadata.files(package) or ():
            if re.match(r"LICEN[CS]E|NOTICE", file.name):
                text = Path(str(file.locate())).read_text("utf-8", "replace")
                yield from re.split(r"\n\s*\n\s*\n|\n[-=]{4,}\n", text)


def _without_repeats(documents: Iterable[str]) -> Iterator[str]:
    """Licences and help topics repeat whole paragraphs, which would cross any split."""
    seen, total = set(), 0
    for document in documents:
        kept = []
        for paragraph in re.split(r"\n\s*\n", document[:LONGEST]):
            if (key := "".join(paragraph.casefold().split())) and key not in seen:
                seen.add(key)
                kept.append(paragraph)
        if len(text := "\n\n".join(kept)) >= 200:
            yield text
            if (total := total + len(text)) >= CHARACTERS:
                return


def write_carried(folder: Path) -> None:
    domains = {"code": _code(), "manual": topics.values(), "maths": _maths(), "law": _licences()}
    for name, documents in domains.items():
        write_records(folder / f"{name}.jsonl", ({"text": t} for t in _without_repeats(documents)))
