"""From folders of samples and reports to one feature table."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from icml26 import log
from icml26.errors import UserError, one_line
from maltree.defaults import IMAGE_MODEL, TEXT_MODEL, VIEWS
from maltree.distances import unit_rows
from maltree.features.fusion import fuse
from maltree.features.parser_process import ParserProcess
from maltree.features.reports import read_report
from maltree.features.text import TextEncoder
from maltree.samples import Samples

Item = TypeVar("Item")

MAX_SAMPLE_BYTES = 500_000_000
HASHES = ("sha256", "sha1", "md5")
BATCH = 8


@dataclass
class Extraction:
    """Samples go by their SHA-256, or by their report's file name if that is all there is."""

    views: dict[str, dict[str, NDArray[Any]]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """Each sample's path under the folder that was given."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The sample behind each SHA-256, SHA-1, MD5, path and file name."""
    skipped: list[tuple[Path, str]] = field(default_factory=list)

    def skip(self, path: Path, cause: str) -> None:
        log.warn(f"skipping {path}: {cause}")
        self.skipped.append((path, cause))

    def fused(self, views: Sequence[str] = VIEWS) -> Samples:
        chosen = {view: self.views[view] for view in views if view in self.views}
        ids = [name for name in self.names if any(name in view for view in chosen.values())]
        return Samples.of(ids, fuse(ids, chosen))


def extract(
    programs: Sequence[Path] = (),
    reports: Sequence[Path] = (),
    views: Sequence[str] = VIEWS,
    text_model: str = TEXT_MODEL,
    image_model: str = IMAGE_MODEL,
    device: str = "auto",
) -> Extraction:
    """Each path is a file or a folder. A file that cannot be used is listed and skipped."""
    program_files, report_files = _files(programs), _files(reports)
    found = Extraction()
    needs_text = "structural" in views or "behavioural" in views
    text = TextEncoder(text_model, device) if needs_text else None
    if program_files:
        image = image_model if "image" in views else None
        _add_programs(found, program_files, text if "structural" in views else None, image, device)
    if text and "behavioural" in views:
        _add_reports(found, report_files, text)
    if missing := [view for view in views if not found.views.get(view)]:
        given = ", ".join(map(str, reports if missing[0] == "behavioural" else programs))
        raise UserError(f"{given or 'no input'}: nothing usable for the {missing[0]} view")
    return found


def _files(paths: Sequence[Path]) -> list[tuple[Path, str]]:
    files = []
    for path in paths:
        if path.is_dir():
            inside = sorted(entry for entry in path.rglob("*") if not entry.is_dir())
            files += [(entry, entry.relative_to(path).as_posix()) for entry in inside]
        elif path.exists():
            files.append((path, path.name))
        else:
            raise UserError(f"{path}: no such file or folder")
    return [(path, _plain(name)) for path, name in files if path.name != ".DS_Store"]


def _plain(name: str) -> str:
    """A file name as a table's reader would give it back."""
    name = name.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _batches(
    found: Extraction,
    files: list[tuple[Path, str]],
    what: str,
    read: Callable[[Path, str], tuple[str, Item]],
) -> Iterator[dict[str, Item]]:
    """Yield what `read` makes of the files, by sample, a few at a time."""
    first_file: dict[str, Path] = {}
    batch: dict[str, Item] = {}
    for path, name in log.track(files, what):
        try:
            if not path.is_file():
                raise ValueError("not a regular file")
            sample, item = read(path, name)
            if sample in first_file:
                raise ValueError(f"the same sample as {first_file[sample]}")
        except (ValueError, OSError) as error:
            found.skip(path, one_line(error) if isinstance(error, OSError) else str(error))
            continue
        first_file[sample], batch[sample] = path, item
        found.names.setdefault(sample, name)
        if len(batch) == BATCH:
            yield batch
            batch = {}
    if batch:
        yield batch


def _add_programs(
    found: Extraction,
    files: list[tuple[Path, str]],
    text: TextEncoder | None,
    image_model: str | None,
    device: str,
) -> None:
    if image_model:
        from maltree.features.image import ImageEncoder, byte_picture

        image = ImageEncoder(image_model, device)

    def read(path: Path, name: str) -> tuple[str, dict[str, Any]]:
        if not 0 < path.stat().st_size <= MAX_SAMPLE_BYTES:
            raise ValueError(f"empty, or past the {MAX_SAMPLE_BYTES / 1e6:.0f} MB limit")
        parts, content = parser.describe(path) if text else {}, path.read_bytes()
        if image_model:
            parts["picture"] = byte_picture(content)
        if parts.get("cut_short"):
            log.warn(f"{path}: its sections run past the end of the file; is it cut short?")
        hashes = [hashlib.new(kind, content, usedforsecurity=False).hexdigest() for kind in HASHES]
        found.aliases.setdefault(Path(name).name, hashes[0])
        found.aliases |= dict.fromkeys([name, *hashes], hashes[0])
        return hashes[0], parts

    with closing(ParserProcess()) as parser:
        for batch in _batches(found, files, "samples", read):
            if text:
                words = text.encode([parts["facts"] for parts in batch.values()])
                # Square roots keep the commonest bins, such as the zero byte, from ruling.
                counts = unit_rows(np.sqrt([parts["histograms"] for parts in batch.values()]))
                _store(
                    found, "structural", batch, np.hstack([counts.reshape(len(batch), -1), words])
                )
            if image_model:
                _store(found, "image", batch, image.encode([p["picture"] for p in batch.values()]))


def _add_reports(found: Extraction, files: list[tuple[Path, str]], text: TextEncoder) -> None:
    """A report that names no SHA-256 is matched by its own file name: a hash or a sample's name."""
    programs = set(found.names)

    def read(path: Path, name: str) -> tuple[str, dict[str, list[str]]]:
        report, stem = read_report(path), name.removesuffix(".json")
        in_name = max(re.findall(r"[0-9a-f]{32,64}", name.lower()), key=len, default=stem)
        return report.sha256 or found.aliases.get(stem) or found.aliases.get(
            in_name, in_name
        ), report.facts

    for batch in _batches(found, files, "reports", read):
        _store(found, "behavioural", batch, text.encode(list(batch.values())))
    if programs and (alone := [found.names[key] for key in found.names if key not in programs]):
        log.warn(
            f"{len(alone):,} reports match no sample and get their own rows, such as {alone[0]}"
        )


def _store(found: Extraction, view: str, batch: dict[str, Any], rows: NDArray[Any]) -> None:
    found.views.setdefault(view, {}).update(zip(batch, rows.astype(np.float32), strict=True))
