"""Messages and progress go to standard error, so that standard output holds only results."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table
from rich.text import Text

Item = TypeVar("Item")

LOG_INTERVAL_SECONDS = 30
PIPE_WIDTH = 160

# Markup is off because messages quote users' file names and labels.
_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)
_bars: Progress | None = None
_quiet = False


def silence() -> None:
    """Keep only warnings and errors: for workers and for ranks other than the first."""
    global _quiet
    _quiet = True


def info(message: str) -> None:
    if not _quiet:
        _stderr.print(message, soft_wrap=True)


def warn(message: str) -> None:
    _stderr.print(f"warning: {message}", style="yellow", soft_wrap=True)


def error(message: str) -> None:
    _stderr.print(f"error: {message}", style="red", soft_wrap=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`. Shows a bar on a terminal, and an occasional line in a log file."""
    global _bars
    if _quiet or not _stderr.is_terminal:
        yield _progress_lines(description, total)
        return
    outermost = _bars is None
    bars = _bars = _bars or Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=_stderr,
        transient=True,
        redirect_stdout=False,
    )
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        if outermost:
            bars.stop()
            _bars = None


def _progress_lines(description: str, total: int | None) -> Callable[[int], None]:
    done, last_shown = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last_shown
        done += steps
        if time.monotonic() - last_shown >= LOG_INTERVAL_SECONDS:
            last_shown = time.monotonic()
            info(f"{description}: {done}/{total or '?'}")

    return advance


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(cell) for cell in row))
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    console.print(table)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def finish(as_json: bool, result: Any, sentence: str) -> None:
    """A command's last word, for a program or for a person."""
    if as_json:
        print_json(result)
    else:
        print(sentence)


def shown(name: str | os.PathLike[str]) -> str:
    """A name as text, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")
