"""ADMM for the convex program, in JAX, with the samples sharded over devices.

Let u stack every (v, w), Fu be the fitted values and Gu the constraints' left sides. With copies
z = u and s = Gu ≥ 0, and scaled multipliers λ and ν, an iteration is

1. solve (I + κGᵀG + FᵀF/ρ) u = Fᵀy/ρ + z − λ + κGᵀ(s − ν);
2. z = max(0, 1 − (β/ρ)/‖u + λ‖)·(u + λ), block by block;
3. s = max(0, Gu + ν);
4. λ += u − z and ν += Gu − s.

The paper has κ = 1 and runs conjugate gradients on step 1 as it stands. Our own rearrangement:
GᵀG is XᵀX in every block, so M = I + κGᵀG is diagonal in the basis of X's principal axes. By
Woodbury's identity, u = u₀ + M⁻¹Fᵀt, where u₀ = M⁻¹(z − λ + κGᵀ(s − ν)) and

    (ρI + F M⁻¹ Fᵀ) t = y − Fu₀.

That system has n unknowns a class in place of 2·d·gates, is far better conditioned, and its Nyström
approximation holds for every ρ, so ρ can adapt. The matrix is never formed: memory is linear in n.

Axes: n samples, r principal axes, c classes, 2 for v and w, p gates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from cld.network import Floats
from cld.nystrom import Nystrom, approximate, conjugate_gradients
from cld.program import Program

RELAXATION = 1.7
CG_REDUCTION = 0.1  # each solve starts from the last, so its error shrinks as ADMM converges
ITERATIONS_A_ROUND = 10
MOST_UNSOLVED = 0.01  # relative to the targets
FIRST_RHO = 3.0  # in units of β times a typical row's norm
CONE_WEIGHT = 4.0  # κ times the mean eigenvalue of XᵀX


@dataclass(frozen=True)
class Convergence:
    """How far the solver got. Residuals, violation and gap are relative."""

    converged: bool
    iterations: int
    cg_iterations: int
    primal_residual: float
    dual_residual: float
    constraint_violation: float
    objective: float
    network_objective: float
    """The objective of the ReLU network itself, which is what predicts."""
    lower_bound: float
    """From the dual: the program's optimum is at least this."""
    optimality_gap: float
    """1 − lower_bound / the larger objective. It can dip under 0 while a violation remains."""


class Operands(NamedTuple):
    features: Array  # (n, r)
    targets: Array  # (n, c)
    patterns: Array  # (n, p)
    inverse_metric: Array  # the diagonal of M⁻¹: (r,)
    nystrom: Nystrom
    beta: Array
    kappa: Array


class Iterate(NamedTuple):
    z: Array  # (r, c, 2, p)
    lam: Array
    cone: Array  # s + ν, whose positive part is s and whose negative part is ν: (n, c, 2, p)
    t: Array  # (n, c)
    kernel_t: Array  # F M⁻¹ Fᵀ t
    cg_steps: Array
    residuals: Array  # primal, dual, and the error that step 1 was left with


def solve(
    program: Program,
    *,
    tol: float = 1e-3,
    max_iter: int = 2000,
    rho: float | None = None,
    rank: int = 512,
    max_cg_iter: int = 32,
    seed: int = 0,
    devices: Sequence[Any] | None = None,
) -> tuple[Floats, Convergence]:
    """The weights (d, classes, 2, gates), once both relative residuals are under `tol`.

    `rho` fixes the penalty, which otherwise adapts to balance the residuals. `rank` is the
    preconditioner's, and 0 turns it off. `devices` defaults to all that JAX finds.
    """
    mesh = Mesh(np.array(devices or jax.devices()), ("samples",))
    axes, rotated = _principal_axes(program.features)
    operands, iterate = place(program, rotated, rank, seed, mesh)
    kappa = float(operands.kappa)
    # β/ρ is the length under which a neuron is dropped, and neurons shrink as the rows grow.
    row_norm = math.sqrt(np.sum(rotated**2) / len(rotated)) or 1
    penalty = rho or FIRST_RHO * program.beta * row_norm
    done, primal, dual, least_penalty = 0, math.inf, math.inf, 0.0
    with jax.default_matmul_precision("highest"):  # GPUs would otherwise round to 10 bits
        while done < max_iter and max(primal, dual) > tol:
            previous = penalty
            if rho is None and done:
                penalty = max(least_penalty, penalty * _rebalancing(primal, dual, done))
            count = min(ITERATIONS_A_ROUND, max_iter - done)
            iterate = advance(operands, iterate, penalty, previous / penalty, count, max_cg_iter)
            done += count
            primal, dual, unsolved = map(float, np.asarray(iterate.residuals))
            # Too small a ρ leaves step 1 beyond CG's steps or float32, and ADMM then wanders.
            if unsolved > MOST_UNSOLVED:
                least_penalty = penalty * min(30, max(3, unsolved / MOST_UNSOLVED))
            if not math.isfinite(primal + dual):
                raise FloatingPointError("ADMM overflowed float32; scale the features down")

    n = len(rotated)
    weights = np.tensordot(axes, np.asarray(iterate.z)[: axes.shape[1]], 1)
    objective, network_objective, violation = program.measure(weights)
    bound = program.lower_bound(
        penalty * np.asarray(iterate.t, np.float64)[:n],
        -penalty * kappa * np.asarray(iterate.cone, np.float64)[:n],
    )
    return weights, Convergence(
        converged=max(primal, dual) <= tol,
        iterations=done,
        cg_iterations=int(iterate.cg_steps),
        primal_residual=primal,
        dual_residual=dual,
        constraint_violation=violation,
        objective=objective,
        network_objective=network_objective,
        lower_bound=bound,
        optimality_gap=1 - bound / (max(objective, network_objective) or 1),
    )


def _rebalancing(primal: float, dual: float, done: int) -> float:
    """The factor on ρ that evens the residuals out. It fades, since ρ must settle to converge."""
    limit = 1 + 3 / (1 + (done / 100) ** 2)
    return float(np.clip(math.sqrt((primal + 1e-12) / (dual + 1e-12)), 1 / limit, limit))


def _principal_axes(features: Floats) -> tuple[Floats, Floats]:
    """Orthonormal axes V (d, r) that span the rows, and XV (n, r). Optimal weights lie in them."""
    x = np.asarray(features, np.float64)
    wide = len(x) < x.shape[1]
    energies, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = energies > 1e-12 * energies[-1]
    axes = x.T @ vectors[:, kept] / np.sqrt(energies[kept]) if wide else vectors[:, kept]
    return axes, x @ axes


def _padded_size(size: int) -> int:
    """Round up a little, so that problems of similar size share one compiled loop."""
    step = max(32, 2 ** (size.bit_length() - 4))
    return max(1, math.ceil(size / step)) * step


def place(
    program: Program, rotated: Floats, rank: int, seed: int, mesh: Mesh
) -> tuple[Operands, Iterate]:
    """Put the problem and a start of zeros on the devices. Padding with zeros changes nothing."""
    samples, gates = program.patterns.shape
    classes = program.targets.shape[1]
    n = math.ceil(_padded_size(samples) / mesh.size) * mesh.size
    r = _padded_size(rotated.shape[1])

    def shared(array: Any, dtype: type = np.float32) -> Array:
        return jax.device_put(np.asarray(array, dtype), NamedSharding(mesh, PartitionSpec()))

    def by_sample(array: Any) -> Array:
        whole = np.zeros((n, *array.shape[1:]), np.float32)
        whole[:samples] = array
        return jax.device_put(whole, NamedSharding(mesh, PartitionSpec("samples")))

    features = np.pad(rotated, ((0, 0), (0, r - rotated.shape[1])))
    energies = np.sum(features**2, axis=0)
    kappa = CONE_WEIGHT * rotated.shape[1] / (energies.sum() or 1)
    inverse_metric = 1 / (1 + kappa * energies)

    # Columns of F M⁻¹ Fᵀ = 2 (X M⁻¹ Xᵀ) ∘ (DDᵀ) cost `gates` times less than a Gaussian sketch.
    chosen = np.random.default_rng(seed).permutation(samples)[:rank]
    patterns = program.patterns.astype(np.float64)
    columns = features @ (2 * inverse_metric * features[chosen]).T * (patterns @ patterns[chosen].T)
    basis, values, floor = approximate(columns, columns[chosen], min(rank, n))

    operands = Operands(
        by_sample(features),
        by_sample(program.targets),
        by_sample(patterns),
        shared(inverse_metric),
        Nystrom(by_sample(basis), shared(values), shared(floor)),
        shared(program.beta),
        shared(kappa),
    )
    weights = shared(np.zeros((r, classes, 2, gates)))
    fits = by_sample(np.zeros((samples, classes)))
    cone = by_sample(np.zeros((samples, classes, 2, gates), np.float32))
    return operands, Iterate(
        weights, weights, cone, fits, fits, shared(0, np.int32), shared([0, 0, 0])
    )


@jax.jit
def advance(
    operands: Operands, iterate: Iterate, rho: float, rescale: float, count: int, max_cg_iter: int
) -> Iterate:
    """Run `count` iterations. `rescale` is the last ρ over this one, which scaled duals follow."""
    # XLA's CPU kernels are fastest when neither side of a product is transposed.
    transposed = operands.features.T
    start = iterate._replace(
        lam=rescale * iterate.lam,
        cone=jnp.where(iterate.cone < 0, rescale, 1) * iterate.cone,
        t=rescale * iterate.t,
        kernel_t=rescale * iterate.kernel_t,
    )
    return jax.lax.fori_loop(
        0, count, lambda _, last: _iteration(operands, transposed, last, rho, max_cg_iter), start
    )


def _iteration(
    operands: Operands, transposed: Array, last: Iterate, rho: float, max_cg_iter: int
) -> Iterate:
    x, y, patterns, inverse_metric, nystrom, beta, kappa = operands
    sides, signs = jnp.array([[1.0], [-1.0]], x.dtype), (2 * patterns - 1)[:, None, None]

    def times(matrix: Array, blocks: Array) -> Array:
        return (matrix @ blocks.reshape(len(blocks), -1)).reshape(-1, *blocks.shape[1:])

    def spread(t: Array) -> Array:
        """The v half of M⁻¹Fᵀt, whose w half is its negative: (n, c) → (r, c, p)."""
        return inverse_metric[:, None, None] * times(transposed, t[:, :, None] * patterns[:, None])

    def gate(hidden: Array) -> Array:
        return jnp.sum(hidden * patterns[:, None], axis=-1)

    pull = times(transposed, signs * jnp.abs(last.cone))  # Gᵀ(s − ν)
    u0 = inverse_metric[:, None, None, None] * (last.z - last.lam + kappa * pull)
    hidden0 = times(x, u0)
    unfitted = y - gate(hidden0[:, :, 0] - hidden0[:, :, 1])
    t, cg_steps = conjugate_gradients(
        lambda t: rho * t + 2 * gate(times(x, spread(t))),
        lambda t: nystrom.precondition(t, jnp.asarray(rho)),
        last.t,
        unfitted - rho * last.t - last.kernel_t,
        CG_REDUCTION,
        max_cg_iter,
    )
    correction = spread(t)
    hidden_correction = times(x, correction)
    u = u0 + sides * correction[:, :, None]
    gu = signs * (hidden0 + sides * hidden_correction[:, :, None])

    shifted = last.z + last.lam + RELAXATION * (u - last.z)
    norms = jnp.linalg.norm(shifted, axis=0)
    z = shifted * jnp.where(norms > beta / rho, 1 - beta / rho / norms, 0)
    last_s = jnp.maximum(last.cone, 0)
    cone = last.cone + RELAXATION * (gu - last_s)
    s, lam = jnp.maximum(cone, 0), shifted - z

    def size(weights: Array, slack: Array) -> Array:
        return jnp.sqrt(jnp.sum(weights**2) + kappa * jnp.sum(slack**2))

    primal_size, dual_size = size(z, s), size(lam, cone - s)
    # When β is so large that zero is optimal, only the multipliers give a scale.
    primal = size(u - z, gu - s) / (jnp.maximum(primal_size, 1e-3 * dual_size) + 1e-30)
    dual = size(z - last.z, s - last_s) / (dual_size + 1e-30)
    kernel_t = 2 * gate(hidden_correction)
    unsolved = jnp.linalg.norm(unfitted - rho * t - kernel_t) / (jnp.linalg.norm(y) + 1e-30)
    residuals = jnp.stack([primal, dual, unsolved])
    return Iterate(z, lam, cone, t, kernel_t, last.cg_steps + cg_steps, residuals)
