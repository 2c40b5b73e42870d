"""Our ADMM beside jaxcld's, to the same objective, and how ours grows with the clips.

Both solve one program: the same features, activation patterns and β. The objective is that of the
ReLU network that each returns. Each row has a fresh process, so a first call includes compiling.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from cld.program import Program, sample_patterns
from icml26 import log
from icml26.harness.environment import hardware

CLIPS, WIDTH, CLASSES, GATES, BETA = 2000, 768, 5, 32, 1e-3
# (ρ, ADMM iterations). The paper has ρ = 1e-4 and its training script 0.1, each for 6 iterations.
PEER_SETTINGS = [(1e-4, 6), (0.01, 6), (0.1, 6), (0.1, 24)]


def make_program(clips):
    """Simulated pooled states: a shared mean, a centre per class, and a power-law spectrum."""
    rng = np.random.default_rng(0)
    labels = np.arange(clips) % CLASSES
    latent = rng.normal(size=(clips, WIDTH)) + 0.3 * rng.normal(size=(CLASSES, WIDTH))[labels]
    axes = np.linalg.qr(rng.normal(size=(WIDTH, WIDTH)))[0]
    features = (latent * 3 / np.arange(1, WIDTH + 1) ** 0.7) @ axes + 0.5 * rng.normal(size=WIDTH)
    return Program(features, np.eye(CLASSES)[labels], sample_patterns(features, GATES, rng), BETA)


def timed(call, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, seconds


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def run_peer(rho, iterations):
    import jax
    import jax.numpy as jnp
    from jaxcld.models.cvx_relu_mlp import CVX_ReLU_MLP
    from jaxcld.optimizers.admm import admm

    program = make_program(CLIPS)
    options = {"rank": 20, "beta": BETA, "gamma_ratio": 1, "pcg_iters": 32, "check_opt": False}

    def call():
        features, patterns = jnp.asarray(program.features), jnp.asarray(program.patterns, "float32")
        labels, key = jnp.asarray(program.targets.argmax(axis=1)), jax.random.key(0)
        model = CVX_ReLU_MLP(
            features, labels, CLASSES, GATES, BETA, rho, key, patterns, 2 * patterns - 1
        )
        return np.asarray(admm(model, {**options, "admm_iters": iterations})[0], np.float64)

    weights, seconds = timed(call, 2)
    _, objective, violation = program.measure(weights.transpose(2, 0, 1, 3))
    return objective, violation, seconds, peak_megabytes()


def run_ours(clips, iterations):
    from cld.admm import solve

    program = make_program(clips)
    (_, report), seconds = timed(lambda: solve(program, max_iter=iterations), 2)
    return report, seconds, peak_megabytes()


def iterations_to_reach(objectives):
    from cld.admm import solve

    program, needed = make_program(CLIPS), {}
    for iterations in (1, 2, 3, 4, 6, 8, 10, 15, 20, 30, 50, 100, 300):
        reached = solve(program, max_iter=iterations)[1].network_objective
        needed |= {
            goal: iterations for goal in objectives if reached <= goal and goal not in needed
        }
        if needed.keys() == set(objectives):
            return needed
    raise SystemExit(f"our solver did not reach all of {objectives}")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def row(name, objective, violation, seconds, megabytes, speedup=""):
    times = [f"{value:.2f}" for value in seconds]
    return [name, f"{objective:.4g}", f"{violation:.2g}", *times, f"{megabytes:,.0f}", speedup]


def our_row(name, clips, iterations, peer_seconds=()):
    report, seconds, megabytes = in_fresh_process(run_ours, clips, iterations)
    speedup = ", ".join(f"{a / b:.1f}×" for a, b in zip(peer_seconds, seconds, strict=False))
    name = f"{name}, {report.iterations} iterations"
    name += f", gap {report.optimality_gap:.1%}" if report.converged else ""
    measured = report.network_objective, report.constraint_violation
    return row(name, *measured, seconds, megabytes, speedup)


def main():
    print(f"{CLIPS:,} × {WIDTH}, {CLASSES} classes, {GATES} gates; {hardware('cpu')}")
    peers = [in_fresh_process(run_peer, *setting) for setting in PEER_SETTINGS]
    needed = in_fresh_process(iterations_to_reach, [peer[0] for peer in peers])
    rows = []
    for (rho, iterations), peer in zip(PEER_SETTINGS, peers, strict=True):
        rows.append(row(f"jaxcld, ρ={rho:g}, {iterations} iterations", *peer))
        rows.append(our_row("ours", CLIPS, needed[peer[0]], peer[2]))
    rows.append(our_row("ours, to convergence", CLIPS, 2000))
    rows += [our_row(f"ours, {clips:,} clips", clips, 10) for clips in (2000, 10_000, 20_000)]
    header = ["Solver", "Objective", "Violation", "First call (s)", "Second (s)", "Peak MB"]
    log.print_table([*header, "Speed-up"], rows)


if __name__ == "__main__":
    main()
