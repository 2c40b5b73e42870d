"""The inputs and outputs that the commands have in common."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icml26.errors import UserError
from maltree.readers import read_samples
from maltree.samples import Samples
from maltree.tree import Tree


@dataclass(frozen=True)
class Source:
    table: Path
    distances: bool = False
    labels: Sequence[Path] = ()
    normalise: bool = False
    balance: bool = False

    def read(self, more: Samples | None = None) -> Samples:
        """`more` goes after the table's samples, less any that the table has."""
        samples = read_samples(self.table, self.distances)
        size = len(samples)
        if more:
            samples = samples.joined_with(more.select({*more.ids} - {*samples.ids}))
        samples = samples.labelled_by(*(read_samples(path, features=False) for path in self.labels))
        if self.normalise:
            samples = samples.normalised()
        return samples.balanced(size) if self.balance else samples


def leaf_labels(tree: Tree, tree_file: Path, tables: Sequence[Path]) -> Samples:
    """A leaf that no table lists has no family and no date."""
    leaves = Samples.of(tree.names, source=str(tree_file))
    labelled = leaves.labelled_by(*(read_samples(path, features=False) for path in tables))
    return replace(labelled, source=", ".join(map(str, tables or [tree_file])))


def check_output(out: Path | None, *inputs: Path | None) -> None:
    """Fail before the work if `out` cannot be written, or would replace an input."""
    if out is None:
        return
    if out.exists() and not out.is_file():
        raise UserError(f"{out}: exists and is not a file; name a file to write")
    for path in filter(None, inputs if out.exists() else ()):
        if path.exists() and (out.samefile(path) or out.resolve().is_relative_to(path.resolve())):
            raise UserError(f"{out}: is also an input; choose another name")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise UserError(f"{out}: cannot write in {out.parent} ({error.strerror})") from error


def check_table_output(out: Path, *inputs: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"{out}: a table's name must end in .csv or .parquet")
    check_output(out, *inputs)
