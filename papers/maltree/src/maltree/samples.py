"""What is known of a set of samples."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icml26 import log
from icml26.errors import UserError
from maltree.distances import Digests, Matrix, Space, Vectors, unit_rows
from maltree.tree import Floats, Indices, Tree

Dates = NDArray[np.datetime64]

UNLABELLED = re.compile(r"|n/?a|#n/a|nan|null|none|unknown|unlabell?ed|-|cluster \d+", re.I)
HASH = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}", re.I)
DAYS_A_YEAR = 365.25


@dataclass(frozen=True, eq=False)
class Samples:
    """One entry a sample. A family may be "" and a date NaT; `source` names them in errors."""

    ids: list[str]
    families: NDArray[Any]
    first_seen: Dates
    space: Space | None = None
    source: str = "the samples"

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        space: Space | NDArray[Any] | None = None,
        families: Sequence[str] | None = None,
        first_seen: ArrayLike | None = None,
        source: str = "the samples",
    ) -> "Samples":
        """Check the parts and merge spellings of a family. An array is (samples, features)."""
        if isinstance(space, np.ndarray):
            space = Vectors(space.astype(np.float64), [str(i) for i in range(space.shape[1])])
        labels = merge_spellings([""] * len(ids) if families is None else families)
        dates = np.array(["NaT"] * len(ids) if first_seen is None else first_seen, "datetime64[D]")
        if len(ids) == 0:
            raise UserError(f"{source}: holds no samples")
        if any(len(part) != len(ids) for part in (labels, dates, space) if part is not None):
            raise UserError(f"{source}: the ids, features, families and dates differ in number")
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            raise UserError(f"{source}: the id {repeated[0]!r} is used twice")
        if isinstance(space, Vectors) and not np.isfinite(space.values).all():
            row, column = np.argwhere(~np.isfinite(space.values))[0]
            raise UserError(f"{source}: {space.columns[column]} of {ids[row]!r} is not a number")
        return cls([str(name) for name in ids], labels, dates, space, source)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def distances(self) -> Space:
        if self.space is None:
            raise UserError(f"{self.source}: has neither numeric features nor a tlsh column")
        return self.space

    @property
    def vectors(self) -> Vectors:
        if not isinstance(self.space, Vectors):
            raise UserError(f"{self.source}: has no numeric features")
        return self.space

    @property
    def dated(self) -> NDArray[np.bool_]:
        return ~np.isnat(self.first_seen)

    @property
    def years(self) -> Floats:
        """First-seen dates in years since 1970; NaN where unknown."""
        return (self.first_seen - np.datetime64(0, "D")) / np.timedelta64(1, "D") / DAYS_A_YEAR

    def by_family(self, at_least: int = 1) -> dict[str, Indices]:
        members: dict[str, list[int]] = {}
        for row, family in enumerate(self.families):
            members.setdefault(family, []).append(row)
        return {
            family: np.array(rows)
            for family, rows in sorted(members.items())
            if family and len(rows) >= at_least
        }

    def take(self, rows: Indices) -> "Samples":
        return Samples(
            [self.ids[row] for row in rows],
            self.families[rows],
            self.first_seen[rows],
            None if self.space is None else self.space.take(rows),
            self.source,
        )

    def select(self, ids: Container[str]) -> "Samples":
        return self.take(np.flatnonzero([name in ids for name in self.ids]))

    def rows_of(self, ids: Sequence[str]) -> Indices:
        """−1 for an id that is not here. Hashes match in any case, and `_` matches a space, as
        Newick programs disagree on that."""

        def loose(name: str) -> str:
            return name.lower() if HASH.fullmatch(name) else name.replace(" ", "_")

        exact = {name: row for row, name in enumerate(self.ids)}
        near = {loose(name): row for name, row in exact.items()}
        return np.array([exact.get(name, near.get(loose(name), -1)) for name in ids], np.intp)

    def of_leaves(self, tree: Tree) -> "Samples":
        """The tree's samples, in the order of its leaves."""
        rows = self.rows_of(tree.names)
        if len(missing := np.flatnonzero(rows < 0)):
            raise UserError(
                f"{self.source}: lacks {len(missing):,} of the tree's {len(tree):,} leaves, "
                f"such as {tree.names[missing[0]]!r}"
            )
        return self.take(rows)

    def normalised(self) -> "Samples":
        return replace(self, space=Vectors(unit_rows(self.vectors.values), self.vectors.columns))

    def balanced(self, reference: int | None = None) -> "Samples":
        """Scale each view to unit variance over the first `reference` samples, or over all."""
        values, columns = self.vectors.values.copy(), self.vectors.columns
        for view in self.vectors.views().values():
            values[:, view] /= np.sqrt(values[:reference, view].var(axis=0).sum()) or 1.0
        return replace(self, space=Vectors(values, columns))

    def labelled_by(self, *tables: "Samples") -> "Samples":
        """Take families and dates from each table in turn, wherever it has them."""
        families, dates = self.families.copy(), self.first_seen.copy()
        unlisted = np.ones(len(self), bool)
        for table in tables:
            rows = table.rows_of(self.ids)
            if not len(ours := np.flatnonzero(rows >= 0)):
                raise UserError(f"{table.source}: shares no id with {self.source}")
            theirs, unlisted[ours] = rows[ours], False
            named, dated = table.families[theirs] != "", table.dated[theirs]
            families[ours[named]] = table.families[theirs[named]]
            dates[ours[dated]] = table.first_seen[theirs[dated]]
        if tables and unlisted.any():
            log.warn(
                f"{', '.join(table.source for table in tables)}: no row for {unlisted.sum():,} of "
                f"the {len(self):,} samples, such as {self.ids[unlisted.argmax()]!r}"
            )
        return replace(self, families=merge_spellings(families.tolist()), first_seen=dates)

    def joined_with(self, other: "Samples") -> "Samples":
        """These samples and then the other's, which must be measured in the same way."""
        ours, theirs = self.distances, other.distances
        space: Space
        if isinstance(ours, Digests) and isinstance(theirs, Digests):
            space = Digests(np.concatenate([ours.values, theirs.values]))
        elif isinstance(ours, Vectors) and isinstance(theirs, Vectors):
            if odd := sorted({*ours.columns} ^ {*theirs.columns}):
                raise UserError(
                    f"{other.source}: its features differ from those of {self.source}; "
                    f"only one has {odd[0]}"
                )
            place = {column: index for index, column in enumerate(theirs.columns)}
            aligned = theirs.values[:, [place[column] for column in ours.columns]]
            space = Vectors(np.concatenate([ours.values, aligned]), ours.columns)
        elif isinstance(ours, Matrix):
            raise UserError(f"{self.source}: give one matrix of both the old and the new samples")
        else:
            raise UserError(f"{other.source}: not the same kind of features as {self.source}")
        return Samples.of(
            self.ids + other.ids,
            space,
            [*self.families, *other.families],
            np.concatenate([self.first_seen, other.first_seen]),
            other.source,
        )


def merge_spellings(families: Sequence[str]) -> NDArray[Any]:
    """`mirai` and `Mirai` become the commoner of the two; `unknown` and the like become ""."""
    names = [" ".join(normalize("NFKC", str(family)).split()) for family in families]
    spelling: dict[str, str] = {}
    for name, _ in sorted(Counter(names).items(), key=lambda entry: (-entry[1], entry[0])):
        spelling.setdefault(name.casefold(), "" if UNLABELLED.fullmatch(name) else name)
    return np.array([spelling[name.casefold()] for name in names], object)
