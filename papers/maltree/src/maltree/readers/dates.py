"""A column of dates, however it was typed."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta

import numpy as np
from dateutil import parser

from icml26 import log
from icml26.errors import UserError
from maltree.samples import Dates

MISSING = re.compile(r"|n/?a|#n/a|na[nt]|null|none|unknown|-|0", re.IGNORECASE)
DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d(\d\d)?\b")
SPREADSHEET_EPOCH = date(1899, 12, 30)


def parse_dates(cells: Sequence[str], error: Callable[[int, str], UserError]) -> Dates:
    """Days in UTC. Whether 01/02/2021 has its day first is settled by the rest of the column."""
    cells = [unicodedata.normalize("NFKC", cell).strip().lstrip("'") for cell in cells]
    numeric = {row: m for row, cell in enumerate(cells) if (m := DAY_OR_MONTH_FIRST.match(cell))}
    day_first = [row for row, m in numeric.items() if int(m[1]) > 12 or m[2] == "."]
    month_first = [row for row, m in numeric.items() if int(m[3]) > 12]
    unclear = [row for row, m in numeric.items() if int(m[1]) != int(m[3])]
    if unclear and bool(day_first) == bool(month_first):
        cause = "could have its day or its month first; write dates as YYYY-MM-DD"
        raise error(unclear[0], f"first_seen {cells[unclear[0]]!r} {cause}")
    if short := [row for row, match in numeric.items() if match[2] == "-" and not match[4]]:
        raise error(short[0], f"first_seen {cells[short[0]]!r} needs a four-digit year")
    days: dict[str, date | None] = {}
    for row, cell in enumerate(cells):
        try:
            if cell not in days:
                days[cell] = _parse(cell, bool(day_first) and row in numeric)
        except (ValueError, OverflowError, OSError):
            raise error(row, f"first_seen {cell!r} is not a date") from None
    dates = np.array([days[cell] for cell in cells], "datetime64[D]")
    if len(future := np.flatnonzero(dates > np.datetime64("today") + 1)):
        log.warn(str(error(int(future[0]), f"first_seen {dates[future[0]]} is in the future")))
    return dates


def _parse(cell: str, day_first: bool) -> date | None:
    if MISSING.fullmatch(cell):
        return None
    if re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", cell):
        whole = int(float(cell))
        match len(str(whole)):
            case 4 if 1970 <= whole <= 2200:
                return date(whole, 1, 1) + timedelta(int(365 * (float(cell) - whole)))
            case 5:
                return SPREADSHEET_EPOCH + timedelta(whole)
            case 8:
                return date.fromisoformat(str(whole))
            case 9 | 10 | 13 as digits:
                return datetime.fromtimestamp(whole / (1000 if digits == 13 else 1), UTC).date()
        raise ValueError(cell)
    with warnings.catch_warnings(action="ignore"):  # of zone names, which move a date a day at most
        moment = parser.parse(cell, default=datetime(1, 1, 1), dayfirst=day_first)
    if moment.year < 1900:
        raise ValueError(cell)
    return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
