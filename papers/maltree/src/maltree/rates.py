"""How fast each family drifts."""

from dataclasses import dataclass

import numpy as np

from icml26 import log
from icml26.errors import UserError
from maltree.samples import Samples
from maltree.temporal import calendar_years
from maltree.tree import Floats

RESAMPLES = 1000
MOST_SAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A value in distance a year, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class FamilyRate:
    family: str
    samples: int
    first_seen: str
    last_seen: str
    drift: Estimate | None
    """The paper's rate: the mean of d / (gap in calendar years) over pairs from different years."""
    least_drift: float | None
    most_drift: float | None
    trend: Estimate | None
    """The least-squares slope of d on the time between two samples.

    Drift is high in any diverse family, even one that stands still. The trend is not.
    """


def family_rates(samples: Samples, min_samples: int = 10, seed: int = 0) -> list[FamilyRate]:
    """Each family with enough dated samples, the fastest drift first.

    Intervals resample samples, since pairs that share one are not independent. A family of more
    than 2,000 is represented by 2,000 drawn at random.
    """
    space = samples.distances
    dated = np.flatnonzero(samples.dated)
    families = list(samples.take(dated).by_family(min_samples).items())
    if not families:
        raise UserError(f"{samples.source}: no family has {min_samples} samples with a first_seen")
    years, calendar = samples.years, calendar_years(samples.first_seen)
    rates = []
    for family, members in log.track(families, "families"):
        random = np.random.default_rng(seed)
        everyone = np.array(sorted(dated[members], key=lambda row: samples.ids[row]))
        rows = random.permutation(everyone)[:MOST_SAMPLES]
        distance, size = space.between(rows, rows), len(rows)
        drawn = random.multinomial(size, np.full(size, 1 / size), RESAMPLES)
        counts = np.vstack([np.ones(size), drawn])
        year_gap = abs(calendar[rows, None] - calendar[rows])
        across, drifts = year_gap > 0, distance / np.maximum(year_gap, 1)
        gap = abs(years[rows, None] - years[rows])
        pairs, x, y, xx, xy = (
            _pair_sums(counts, term)
            for term in (1 - np.eye(size), gap, distance, gap**2, gap * distance)
        )
        rates.append(
            FamilyRate(
                family,
                len(everyone),
                str(samples.first_seen[everyone].min()),
                str(samples.first_seen[everyone].max()),
                _ratio(_pair_sums(counts, drifts * across), _pair_sums(counts, 1.0 * across)),
                float(drifts[across].min()) if across.any() else None,
                float(drifts[across].max()) if across.any() else None,
                _ratio(pairs * xy - x * y, pairs * xx - x * x),
            )
        )
    return sorted(rates, key=lambda rate: -rate.drift.value if rate.drift else np.inf)


def _pair_sums(counts: Floats, term: Floats) -> Floats:
    """Σᵢⱼ cᵢ·cⱼ·termᵢⱼ for each row c of `counts`, which says how often a sample was drawn."""
    return np.einsum("ri,ri->r", counts @ term, counts)


def _ratio(above: Floats, below: Floats) -> Estimate | None:
    """Entry 0 is the data's own; the others are resamples."""
    defined = below > 1e-9
    if not defined[0]:
        return None
    values = above[defined] / below[defined]
    low, high = np.percentile(values, [2.5, 97.5])
    return Estimate(float(values[0]), float(low), float(high))
