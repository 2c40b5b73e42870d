"""The compiled loop behind neighbour joining and UPGMA.

Both join the pair that minimises q(i, j) = d(i, j) − uᵢ − uⱼ, where uᵢ = Rᵢ/(r − 2) for neighbour
joining and 0 for UPGMA. Three things make the exact search fast:

- A new node is appended as a new row, so an existing row only ever loses entries, and no column
  is written. Dead rows are squeezed out now and then.
- A scanned row keeps its best partner, and a floor under d(i, j) − uⱼ for all the other j.
- `drift` adds up each step's largest rise of any uⱼ. A floor minus the drift since its scan is
  still a floor, whether or not the distances are metric, so most rows need no second look.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit, prange, uint64
from numpy.typing import NDArray

from maltree.tree import Floats, Indices

FAR = 1e30  # stands for infinity, which vectorised minima may not meet
BLOCK = 256
PARALLEL_FROM = 60_000  # entries to scan; below this, waking threads costs more than it saves


class Rows(NamedTuple):
    """One entry for each row of the triangle."""

    node: Indices
    """The tree node in the row, or −1 once it is joined."""
    total: Floats
    """R, the sum of its distances; for UPGMA, the size of its cluster."""
    offset: NDArray[Any]
    """u, in the matrix's precision; −FAR for a dead row."""
    partner: Indices
    partner_distance: Floats
    floor: Floats
    """The floor, plus the drift at the time of the scan."""


@njit(inline="always")
def _start(row: int) -> int:
    return row * (row - 1) // 2


@njit(cache=True, fastmath={"nnan", "nsz"}, inline="never")
def _lowest(values: NDArray[Any], start: int, offset: NDArray[Any], first: int, stop: int) -> float:
    """Unsigned indices spare the test for negative ones, which lets the loop be vectorised."""
    lowest = values[start + first] - offset[first]
    for j in range(uint64(first), uint64(stop)):
        value = values[uint64(start) + j] - offset[j]
        lowest = value if value < lowest else lowest
    return lowest


@njit(cache=True)
def _scan(values: NDArray[Any], offset: NDArray[Any], row: int) -> tuple[int, float]:
    """The j that minimises d(row, j) − uⱼ, and the second lowest value."""
    start, best, second, best_block = _start(row), FAR, FAR, 0
    for block in range(0, row, BLOCK):
        lowest = _lowest(values, start, offset, block, min(row, block + BLOCK))
        second = min(second, max(lowest, best))
        if lowest < best:
            best, best_block = lowest, block
    best, partner = FAR, best_block
    for j in range(best_block, min(row, best_block + BLOCK)):
        value = values[start + j] - offset[j]
        second = min(second, max(value, best))
        if value < best:
            best, partner = value, j
    return partner, second


@njit(cache=True)
def _rescan(values: NDArray[Any], rows: Rows, stale: Indices, drift: float) -> None:
    for row in stale:
        partner, second = _scan(values, rows.offset, row)
        rows.partner[row] = partner
        rows.partner_distance[row] = values[_start(row) + partner]
        rows.floor[row] = second + drift


@njit(cache=True, parallel=True)
def _rescan_in_lanes(
    values: NDArray[Any], rows: Rows, stale: Indices, drift: float, lanes: int
) -> None:
    for lane in prange(lanes):
        _rescan(values, rows, stale[lane::lanes].copy(), drift)


@njit(inline="always")
def _known_q(rows: Rows, row: int) -> float:
    return rows.partner_distance[row] - rows.offset[row] - rows.offset[rows.partner[row]]


@njit(cache=True)
def _closest_pair(
    values: NDArray[Any], rows: Rows, used: int, drift: float, stale: Indices, lanes: int
) -> int:
    """The row that, with its partner, minimises q. The number of lanes never changes the answer."""
    _, _, offset, partner, partner_distance, floor = rows
    best, best_row, lowest, lowest_row = np.inf, 0, np.inf, 0
    for row in range(uint64(1), uint64(used)):
        known = partner_distance[row] - offset[row] - offset[uint64(partner[row])]
        if known < best:
            best, best_row = known, int64(row)
        if floor[row] - offset[row] < lowest:
            lowest, lowest_row = floor[row] - offset[row], int64(row)
    if lowest - drift >= best:
        return best_row
    stale[0] = lowest_row  # the likeliest row first, since it may lower the bar for the others
    _rescan(values, rows, stale[:1], drift)
    if _known_q(rows, lowest_row) < best:
        best, best_row = _known_q(rows, lowest_row), lowest_row
    count = entries = 0
    for row in range(uint64(1), uint64(used)):
        if floor[row] - offset[row] - drift < best:
            stale[count] = row
            count += 1
            entries += int64(row)
    if lanes > 1 and entries >= PARALLEL_FROM:
        _rescan_in_lanes(values, rows, stale[:count], drift, lanes)
    else:
        _rescan(values, rows, stale[:count], drift)
    for row in stale[:count]:
        if _known_q(rows, row) < best:
            best, best_row = _known_q(rows, row), row
    return best_row


@njit(cache=True)
def _read_row(values: NDArray[Any], row: int, used: int, into: Floats) -> None:
    """Entries past the diagonal lie a row apart; a loop this bare lets their loads overlap."""
    start = _start(row)
    for j in range(uint64(row)):
        into[j] = values[uint64(start) + j]
    into[row] = 0.0
    for j in range(uint64(row + 1), uint64(used)):
        into[j] = values[(j * (j - uint64(1)) >> uint64(1)) + uint64(row)]


@njit(cache=True)
def _append(
    values: NDArray[Any], rows: Rows, used: int, active: int, x: int, y: int, average: bool,
    to_x: Floats, to_y: Floats,
) -> float:  # fmt: skip
    """Replace rows x and y by row `used`. Returns the largest rise of any u."""
    node, total, offset = rows.node, rows.total, rows.offset
    _read_row(values, x, used, to_x)
    _read_row(values, y, used, to_y)
    node[x] = node[y] = -1
    offset[x] = offset[y] = -FAR
    new = values[_start(used) : _start(used + 1)]
    if average:
        total[used], offset[used] = total[x] + total[y], 0.0
        share = total[y] / total[used]
        for j in range(uint64(used)):
            new[j] = to_x[j] + share * (to_y[j] - to_x[j])
        return 0.0
    scale, between, rise, new_total = 1 / max(1, active - 3), to_x[y], -FAR, 0.0
    for j in range(uint64(used)):
        new[j] = (to_x[j] + to_y[j] - between) / 2 if node[j] >= 0 else 0.0
        if node[j] >= 0:
            before = offset[j]
            total[j] += new[j] - to_x[j] - to_y[j]
            offset[j] = total[j] * scale
            rise = max(rise, offset[j] - before)
            new_total += new[j]
    total[used], offset[used] = new_total, new_total * scale
    return rise if active > 2 else 0.0


@njit(cache=True)
def _squeeze(values: NDArray[Any], rows: Rows, used: int) -> None:
    """Close the gaps that dead rows left. Entries only move down, so this works in place."""
    alive, moved_to = np.empty(used, np.uint64), np.full(used, -1)
    count = 0
    for old in range(used):
        if rows.node[old] < 0:
            continue
        source, target = uint64(_start(old)), uint64(_start(count))
        for j in range(uint64(count)):
            values[target + j] = values[source + alive[j]]
        partner = moved_to[rows.partner[old]]
        rows.partner[count] = max(partner, 0)
        rows.partner_distance[count] = rows.partner_distance[old] if partner >= 0 else FAR
        rows.node[count], rows.total[count] = rows.node[old], rows.total[old]
        rows.offset[count], rows.floor[count] = rows.offset[old], rows.floor[old]
        alive[count], moved_to[old] = old, count
        count += 1


@njit(cache=True)
def add_row_sums(values: NDArray[Any], size: int, total: Floats) -> None:
    for row in range(size):
        start, own = uint64(_start(row)), 0.0
        for j in range(uint64(row)):
            own += values[start + j]
            total[j] += values[start + j]
        total[row] += own


@njit(cache=True)
def join(
    values: NDArray[Any], rows: Rows, used: int, drift: float, first: int, stop: int,
    average: bool, pairs: Indices, measures: Floats, lanes: int,
) -> tuple[int, float]:  # fmt: skip
    """Do joins `first` … `stop` − 1, and return the new `used` and `drift`.

    `pairs` (n − 1, 2) receives the joined nodes, and `measures` (n − 1, 2) their distance and
    the difference uᵢ − uⱼ.
    """
    size, capacity = len(pairs) + 1, len(rows.node)
    stale, to_x, to_y = np.empty(capacity, np.intp), np.empty(capacity), np.empty(capacity)
    for step in range(first, stop):
        active = size - step
        if used == capacity or used - active > active // 4:
            _squeeze(values, rows, used)
            used = active
        y = _closest_pair(values, rows, used, drift, stale, lanes)
        x = rows.partner[y]
        pairs[step, 0], pairs[step, 1] = rows.node[x], rows.node[y]
        measures[step, 0] = rows.partner_distance[y]
        measures[step, 1] = (rows.total[x] - rows.total[y]) / max(1, active - 2)
        drift += _append(values, rows, used, active, x, y, average, to_x, to_y)
        rows.node[used], stale[0] = size + step, used
        _rescan(values, rows, stale[:1], drift)
        used += 1
    return used, drift
