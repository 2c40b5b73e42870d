"""Puts the views of each sample side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maltree.distances import Vectors, unit_rows

View = Mapping[str, NDArray[Any]]
"""A vector for each sample that has this view, by id."""


def fuse(ids: Sequence[str], views: Mapping[str, View]) -> Vectors:
    """unit([unit(v₁) | unit(v₂) | …]), with zeros where a sample lacks a view."""
    blocks, columns = [], []
    for name, view in views.items():
        absent = np.zeros_like(next(iter(view.values())))
        blocks.append(unit_rows(np.array([view.get(sample, absent) for sample in ids])))
        columns += [f"{name}_{index}" for index in range(len(absent))]
    return Vectors(unit_rows(np.hstack(blocks)), columns)
