"""How results read, the same in the terminal, the reports and the READMEs."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from icml26.harness.results import ClaimResult, Results, Verdict


def _decimals(claim: ClaimResult) -> int:
    """Enough for two significant digits of the interval's width, and to show its side."""
    if claim.measured is None:
        return 0
    width = claim.measured.high - claim.measured.low or abs(claim.measured.mean) / 10 or 1
    clearance = min(
        abs(end - claim.test.bound) for end in (claim.measured.low, claim.measured.high)
    )
    digits = (1 - math.floor(math.log10(width)), -math.floor(math.log10(2 * clearance or 1)))
    return min(6, max(int(width < 100), *digits))


def measured(claim: ClaimResult) -> str:
    if claim.measured is None:
        return ""
    style = f"{'' if claim.test.kind == 'threshold' else '+'}.{_decimals(claim)}f"
    value = claim.measured
    return f"{value.mean:{style}} [{value.low:{style}}, {value.high:{style}}] {value.unit}".strip()


def scores(claim: ClaimResult) -> str:
    if claim.scores is None:
        return ""
    arms = (claim.scores.method, claim.scores.baseline)
    return " vs ".join(f"{score:.{_decimals(claim)}f}" for score in arms if score is not None)


def needs(claim: ClaimResult) -> str:
    return f"{'>' if claim.test.better == 'higher' else '<'} {claim.test.bound:g}"


def tally(results: Results) -> str:
    counts = Counter(claim.verdict for claim in results.claims)
    parts = [f"{counts[name]} {name}" for name in get_args(Verdict) if counts[name]]
    return ", ".join(parts) or "no claims"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def markdown_text(text: str) -> str:
    """Escape text so that it stays text in Markdown, inside a table too."""
    special = r"[\\`*|<~]|&(?=#?\w+;)|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: "\\" + match[0], " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)
