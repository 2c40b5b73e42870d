"""The paper's JSON files: `{sha256: {"embedding": […], "family": …, "first_submission": …}}`."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from icml26.errors import UserError
from icml26.tables import read_text
from maltree.distances import Vectors, unit_rows
from maltree.readers.dates import parse_dates
from maltree.readers.text import is_small_text
from maltree.samples import Samples


def read_embeddings(path: Path, features: bool) -> Samples:
    """Embeddings are scaled to unit length, as the paper does. `{sha256: family}` is read too."""
    ids, families, dates, rows = [], [], [], []
    for name, entry in _entries(path):
        if entry is None or isinstance(entry, str):
            entry = {"family": entry}
        if isinstance(entry, list):
            entry = {"embedding": entry}
        if not isinstance(entry, dict) or not name.strip():
            raise UserError(f"{path}: the entry {name!r} is not a sample")
        ids.append(" ".join(name.split()))
        families.append(str(entry.get("family") or ""))
        dates.append(str(entry.get("first_submission") or entry.get("first_seen") or ""))
        if features:
            rows.append(_embedding(path, name, entry.get("embedding")))
            if len(rows[-1]) != len(rows[0]):
                sizes = f"{len(rows[-1])} numbers, and the first has {len(rows[0])}"
                raise UserError(f"{path}: the embedding of {name!r} has {sizes}")
    vectors = None
    if rows:
        vectors = Vectors(np.array(rows), [f"embedding_{i}" for i in range(len(rows[0]))])
    first_seen = parse_dates(dates, lambda row, cause: UserError(f"{path}, {ids[row]}: {cause}"))
    return Samples.of(ids, vectors, families, first_seen, str(path))


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    """Streamed, since the published files take gigabytes."""
    small = is_small_text(path)
    try:
        with io.BytesIO(read_text(path).encode()) if small else path.open("rb") as stream:
            yield from ijson.kvitems(stream, "", use_float=True)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: not valid JSON ({str(error).splitlines()[0]})") from error


def _embedding(path: Path, name: str, numbers: Any) -> Any:
    try:
        vector = np.array(numbers, np.float64).squeeze()
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.ndim > 1 or not vector.size or not np.isfinite(vector).all():
        raise UserError(f"{path}: the embedding of {name!r} is not a list of numbers")
    return unit_rows(vector.reshape(-1))
