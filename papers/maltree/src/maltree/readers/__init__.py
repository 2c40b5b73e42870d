"""Reads samples from the files that analysts have."""

from pathlib import Path

from maltree.readers.embeddings import read_embeddings
from maltree.readers.matrices import read_matrix
from maltree.readers.tables import read_sample_table
from maltree.readers.text import first_bytes
from maltree.samples import Samples


def read_samples(
    path: str | Path,
    distances: bool = False,
    labels: str | Path | None = None,
    features: bool = True,
) -> Samples:
    """Read a table, TLSH digests, the paper's JSON or, with `distances`, a distance matrix.

    `labels` is a second file of families and dates. Without `features`, a table's other columns
    are not read.
    """
    path = Path(path)
    if distances:
        samples = read_matrix(path)
    elif first_bytes(path).translate(None, b"\x00\xef\xbb\xbf\xfe\xff \t\r\n").startswith(b"{"):
        samples = read_embeddings(path, features)
    else:
        samples = read_sample_table(path, features)
    return samples.labelled_by(read_samples(labels, features=False)) if labels else samples
