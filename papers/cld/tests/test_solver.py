"""The ADMM solver against cvxpy, dense linear algebra, and itself on several devices."""

import json
import os
import subprocess
import sys

import cvxpy as cp
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.datasets import load_wine

from cld.admm import solve
from cld.nystrom import Nystrom, approximate, conjugate_gradients
from cld.program import Program, sample_patterns


def make_program(n, d, beta, scale=1.0):
    rng = np.random.default_rng(n)
    features = scale * rng.normal(size=(n, d)) * np.geomspace(1, 0.1, d)
    targets = np.eye(2)[(features[:, 0] * features[:, 1] > 0).astype(int)]
    return Program(features, targets, sample_patterns(features, 4, rng), beta)


def cvxpy_optimum(program):
    x, patterns, total = program.features, program.patterns.astype(float), 0
    for y in program.targets.T:
        v, w = (cp.Variable((x.shape[1], patterns.shape[1])) for _ in "vw")
        fitted = cp.sum(cp.multiply(patterns, x @ (v - w)), axis=1)
        penalty = cp.sum(cp.norm(v, 2, axis=0) + cp.norm(w, 2, axis=0))
        cones = [cp.multiply(2 * patterns - 1, x @ u) >= 0 for u in (v, w)]
        objective = cp.Minimize(cp.sum_squares(fitted - y) / 2 + program.beta * penalty)
        total += cp.Problem(objective, cones).solve(solver=cp.CLARABEL)
    return total


@pytest.mark.parametrize(
    ("n", "d", "beta", "scale"),
    [(30, 6, 0.1, 1), (32, 12, 1e-3, 1), (12, 30, 0.05, 1), (25, 8, 50, 1000), (30, 6, 1e4, 1)],
    ids=["tall", "small-beta", "wide", "large-features", "zero-is-optimal"],
)
def test_the_objective_is_cvxpys(n, d, beta, scale):
    program = make_program(n, d, beta, scale)
    optimum = cvxpy_optimum(program)
    _, report = solve(program, tol=1e-5, max_iter=20_000)
    assert report.objective == pytest.approx(optimum, rel=1e-3, abs=0)
    assert report.network_objective == pytest.approx(optimum, rel=1e-3, abs=0)
    assert abs(report.objective - optimum) < 1e-3
    assert report.constraint_violation < 1e-4
    assert abs(report.optimality_gap) < 0.01


@pytest.mark.parametrize("options", [{"rank": 0}, {"rank": 5}, {"rho": 0.03}], ids=str)
def test_solver_options_change_the_route_and_not_the_optimum(options):
    program = make_program(30, 6, 0.1)
    _, report = solve(program, tol=1e-5, max_iter=20_000, **options)
    assert report.objective == pytest.approx(cvxpy_optimum(program), rel=1e-3)


def test_the_gap_is_honest_long_before_convergence():
    program = make_program(30, 6, 0.1)
    optimum = cvxpy_optimum(program)
    reports = [solve(program, max_iter=count)[1] for count in (1, 5, 25)]
    for report in reports:
        assert not report.converged
        assert 0 <= report.lower_bound <= optimum
        assert report.optimality_gap >= 1 - optimum / report.network_objective
    assert [report.iterations for report in reports] == [1, 5, 25]
    assert reports[0].optimality_gap > reports[-1].optimality_gap


def test_features_of_very_different_sizes_do_not_derail_it():
    features, labels = load_wine(return_X_y=True)  # columns from 0.1 to 1,700
    patterns = sample_patterns(features, 16, np.random.default_rng(0))
    _, report = solve(Program(features, np.eye(3)[labels], patterns, 0.1))
    assert report.network_objective < 1.08 * report.lower_bound


def test_rho_rises_when_cg_cannot_keep_up():
    program = make_program(300, 10, 1e-4)
    starved, exact = (solve(program, max_iter=300, rank=r, max_cg_iter=4)[1] for r in (0, 300))
    assert starved.network_objective < 1.5 * exact.network_objective


def test_it_stops_on_the_residuals():
    loose, tight = (solve(make_program(30, 6, 0.1), tol=tol)[1] for tol in (1e-2, 1e-4))
    assert (loose.converged, tight.converged) == (True, True)
    assert loose.iterations < tight.iterations
    assert max(tight.primal_residual, tight.dual_residual) <= 1e-4
    assert tight.constraint_violation < loose.constraint_violation


def test_the_preconditioner_shortens_cg_on_a_decaying_spectrum():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(120, 120)))[0]
    kernel, shift = axes * (100 * 0.8 ** np.arange(120)) @ axes.T, 0.01
    system, sides = kernel + shift * np.eye(120), rng.normal(size=(120, 3))
    sides[:, 2] = 0
    steps = {}
    for rank in (0, 50):
        nystrom = Nystrom(
            *map(jnp.asarray, approximate(kernel[:, :rank], kernel[:rank, :rank], rank))
        )
        solution, steps[rank] = conjugate_gradients(
            lambda t: jnp.asarray(system) @ t,
            lambda t, nystrom=nystrom: nystrom.precondition(t, shift),
            jnp.zeros((120, 3)),
            jnp.asarray(sides),
            1e-5,
            1000,
        )
        np.testing.assert_allclose(solution, np.linalg.solve(system, sides), atol=0.5)
    assert steps[50] < steps[0] / 5


SHARDED = """
import json, jax, numpy as np
from jax.sharding import Mesh
from cld import admm
from cld.program import Program, sample_patterns

rng = np.random.default_rng(0)
x = rng.normal(size=(101, 20))
program = Program(x, np.eye(3)[x[:, :3].argmax(axis=1)], sample_patterns(x, 4, rng), 0.1)
(one, first), (many, second) = (
    admm.solve(program, tol=1e-4, rank=16, devices=devices) for devices in (jax.devices()[:1], None)
)
operands, start = admm.place(program, x, 16, 0, Mesh(np.array(jax.devices()), ("samples",)))
after = admm.advance(operands, start, 0.1, 1.0, 2, 32)
print(json.dumps({
    "objectives": [first.objective, second.objective],
    "difference": np.linalg.norm(one - many) / np.linalg.norm(one),
    "rows": [[len(s.data) for s in a.addressable_shards] for a in (operands.features, after.cone)],
}))
"""


def test_three_devices_share_the_samples_and_agree_with_one():
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=3", "JAX_PLATFORMS": "cpu"}
    output = subprocess.check_output([sys.executable, "-c", SHARDED], env=os.environ | flags)
    result = json.loads(output)
    assert result["rows"] == [[43, 43, 43]] * 2
    assert result["objectives"][1] == pytest.approx(result["objectives"][0], rel=1e-4)
    assert result["difference"] < 1e-3
