"""Conjugate gradients with a randomised Nyström preconditioner, for (K + μI)t = b."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cld.network import Floats

Operator = Callable[[Array], Array]


class Nystrom(NamedTuple):
    """K ≈ U Λ Uᵀ, with `basis` U of shape (n, rank) and `values` Λ of shape (rank,)."""

    basis: Array
    values: Array
    floor: Array
    """Λ_min, the smallest of the values that were kept."""

    def precondition(self, vectors: Array, shift: Array) -> Array:
        """x ↦ (Λ_min + μ) U (Λ + μ)⁻¹ Uᵀx + (I − UUᵀ)x, for each column of (n, systems)."""
        gains = (self.floor + shift) / (self.values + shift) - 1
        return vectors + self.basis @ (gains[:, None] * (self.basis.T @ vectors))


def approximate(columns: Floats, core: Floats, rank: int) -> tuple[Floats, Floats, float]:
    """U, Λ and Λ_min of K[:, S] K[S, S]⁺ K[S, :], from `columns` K[:, S] and `core` K[S, S].

    Directions in which the sample is singular are left as zero columns, so U is always (n, rank).
    """
    basis, values = np.zeros((len(columns), rank)), np.zeros(rank)
    if not core.any():
        return basis, values, 0.0
    jitter = 1e-10 * np.trace(core) * np.eye(len(core))
    factor = columns @ np.linalg.inv(np.linalg.cholesky(core + jitter)).T
    spectrum, rotation = np.linalg.eigh(factor.T @ factor)
    kept = spectrum > 1e-5 * spectrum[-1]  # float32 cannot apply a wider range of gains
    values[: kept.sum()] = spectrum[kept]
    basis[:, : kept.sum()] = factor @ (rotation[:, kept] / np.sqrt(spectrum[kept]))
    return basis, values, float(spectrum[kept][0])


class _Search(NamedTuple):
    solution: Array
    residual: Array
    direction: Array
    energy: Array
    steps: Array


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    start: Array,
    residual: Array,
    reduction: float,
    max_steps: int | Array,
) -> tuple[Array, Array]:
    """Solve At = b for each column of (n, systems), given `residual` = b − A·`start`.

    Stops once the residual's norm has shrunk by the factor `reduction`. Returns t and the steps.
    """
    goal = reduction**2 * jnp.sum(residual**2)

    def ratio(top: Array, bottom: Array) -> Array:
        return jnp.where(bottom > 0, top / bottom, 0)  # a column may be solved already

    def step(search: _Search) -> _Search:
        preconditioned = precondition(search.residual)
        energy = jnp.sum(search.residual * preconditioned, axis=0)
        direction = preconditioned + ratio(energy, search.energy) * search.direction
        image = multiply(direction)
        length = ratio(energy, jnp.sum(direction * image, axis=0))
        return _Search(
            search.solution + length * direction,
            search.residual - length * image,
            direction,
            energy,
            search.steps + 1,
        )

    found = jax.lax.while_loop(
        lambda search: (search.steps < max_steps) & (jnp.sum(search.residual**2) > goal),
        step,
        _Search(start, residual, jnp.zeros_like(start), jnp.zeros_like(start[0]), jnp.int32(0)),
    )
    return found.solution, found.steps
