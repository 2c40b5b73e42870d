"""Stage 2, evidence selection: E = E_v ∪ E_g ∪ E_w (pairing, cut-off, expansion)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from meteora.chunks import Candidates, Vectors

Z_THRESHOLD = 1.0


@dataclass(frozen=True)
class Choice:
    """Why the candidate at `position` was selected."""

    position: int
    step: Literal["pairing", "cut-off", "expansion"]
    rationales: tuple[int, ...]
    """Those paired with it; after the cut-off, its closest; after expansion, its neighbour's."""
    similarity: float
    """Its cosine with the mean rationale."""
    beside: int | None = None
    """The position of the neighbour that brought it in."""


def pair(rationales: Vectors, chunks: Vectors) -> NDArray[np.intp]:
    """E_v: argmax_j cos(r_i, c_j) for each rationale i. (R, d), (n, d) → (R,)."""
    return (rationales @ chunks.T).argmax(axis=1)


def cut_off(scores: NDArray[np.floating]) -> int:
    """How many of the scores s_1 ≥ … ≥ s_n lie above the elbow.

    With Δ_i = s_i − s_{i+1}, it is the first i whose (Δ_i − mean Δ) / std Δ exceeds 1, or failing
    that argmax_i (Δ_{i+1} − Δ_i). One or two scores are all kept.
    """
    if len(scores) <= 2:
        return len(scores)
    gaps = -np.diff(scores.astype(np.float64))
    sharp = gaps - gaps.mean() > Z_THRESHOLD * gaps.std()
    return int(sharp.argmax() if sharp.any() else np.diff(gaps).argmax()) + 1


def select(rationales: Vectors, candidates: Candidates, expand: bool = True) -> list[Choice]:
    """The evidence, closest to the mean rationale first, and then the neighbours."""
    mean = rationales.mean(axis=0)
    scores = candidates.vectors @ (mean / np.linalg.norm(mean))
    order = np.argsort(-scores, kind="stable")
    paired = pair(rationales, candidates.vectors)
    core = []
    for position in {*paired.tolist(), *order[: cut_off(scores[order])].tolist()}:
        if its_own := tuple(np.flatnonzero(paired == position).tolist()):
            core.append(Choice(position, "pairing", its_own, float(scores[position])))
        else:
            closest = int((rationales @ candidates.vectors[position]).argmax())
            core.append(Choice(position, "cut-off", (closest,), float(scores[position])))
    core.sort(key=lambda choice: (-choice.similarity, choice.position))
    chosen = {choice.position: choice for choice in core}
    for choice in core if expand else ():
        for side in _neighbours(choice.position, candidates.runs):
            added = Choice(
                side, "expansion", choice.rationales, float(scores[side]), choice.position
            )
            chosen.setdefault(side, added)
    return list(chosen.values())


def _neighbours(position: int, runs: NDArray[np.intp]) -> Iterator[int]:
    """E_w: one chunk on each side, never across a document's edge."""
    for side in (position - 1, position + 1):
        if 0 <= side < len(runs) and runs[side] == runs[position]:
            yield side
