"""What a paper can show in its report beside the verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str


@dataclass(frozen=True)
class Figure(Exhibit):
    """`draw` fills an empty matplotlib figure of `size` inches."""

    draw: Callable[["matplotlib.figure.Figure"], None]
    size: tuple[float, float] = (9, 3.5)


@dataclass(frozen=True)
class Table(Exhibit):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Audio(Exhibit):
    """Sound files, each under a label."""

    clips: Sequence[tuple[str, Path]]


@dataclass(frozen=True)
class Dialogue(Exhibit):
    """Turns of (speaker, text)."""

    turns: Sequence[tuple[str, str]]
