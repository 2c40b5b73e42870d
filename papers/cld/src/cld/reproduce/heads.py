"""Tunes and tests one kind of head on frozen features. Every kind tries as many settings."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cld.checkpoints import Checkpoint
from cld.estimator import ConvexClassifier
from cld.reproduce.mlp import Mlp
from cld.reproduce.pool import Pool, Split
from cld.training import as_head
from icml26.harness import Context, Outcome
from icml26.settings import Settings

CONVEX, MLP = "convex", "mlp"
CLASSICAL = ("linear-svm", "kernel-svm", "knn")
RIVALS = (MLP, *CLASSICAL)
# The convex head with one part taken away.
ABLATIONS: dict[str, dict[str, Any]] = {
    "unmasked-pooling": {},
    "six-iterations": {"max_iter": 6},
    "no-preconditioner": {"rank": 0},
    "one-gate": {"n_gates": 1},
    "raw-features": {"standardize": False},
}
HEAD_FOLDER = "head"


class Trial(Settings):
    head: str
    split: Split
    gates: int
    candidates: int
    mlp_steps: int


def candidates(trial: Trial, width: int, samples: int, context: Context) -> list[Any]:
    """The settings to try. The first wins a tie."""
    if trial.head == MLP:
        grid = [(rate, dropout) for rate in (1e-3, 1e-2) for dropout in (0.5, 0.1)]
        return [Mlp(rate, dropout, trial.mlp_steps, context.seed) for rate, dropout in grid]
    if trial.head not in CLASSICAL:
        options = {
            "n_gates": trial.gates,
            "random_state": context.seed,
            "backend": "cpu" if context.device == "cpu" else None,
            **ABLATIONS.get(trial.head, {}),
        }
        return [ConvexClassifier(beta=beta, **options) for beta in (0.1, 0.01, 1.0, 0.001)]
    models = {
        "linear-svm": [SVC(kernel="linear", C=cost) for cost in (0.1, 0.01, 10, 0.003)],
        "kernel-svm": [SVC(C=cost, gamma=g / width) for cost in (100, 3) for g in (0.25, 1)],
        "knn": [KNeighborsClassifier(min(k, samples), weights="distance") for k in (5, 3, 9, 1)],
    }
    return [make_pipeline(StandardScaler(), model) for model in models[trial.head]]


def tune_and_test(trial: Trial, context: Context) -> Outcome:
    pool = Pool.of(context.needs[0])
    features = pool.features("all" if trial.head == "unmasked-pooling" else "masked")
    labels = pool.column("language")
    train, validation, test = pool.split(trial.split, context.seed)

    def accuracy(model: Any, rows: Any) -> float:
        return 100 * float(np.mean(model.predict(features[rows]) == labels[rows]))

    models = candidates(trial, features.shape[1], len(train), context)[: trial.candidates]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scores = [accuracy(m.fit(features[train], labels[train]), validation) for m in models]
        best, start = models[int(np.argmax(scores))], time.perf_counter()
        best.fit(features[train], labels[train])  # again, now that JAX has compiled it
    metrics = {
        "seconds": time.perf_counter() - start,
        "validation_accuracy": max(scores),
        "accuracy": accuracy(best, test),
    }
    details = {"rows": test, "predicted": best.predict(features[test])}
    if isinstance(best, ConvexClassifier):
        reports = [model.convergence_ for model in models]
        metrics |= {
            "beta": best.beta,
            "iterations": best.n_iter_,
            "cg_steps": sum(r.cg_iterations for r in reports) / sum(r.iterations for r in reports),
            "violation": best.convergence_.constraint_violation,
            "gap": best.convergence_.optimality_gap,
        }
        spread = np.sqrt(features[train].var(axis=0).sum())
        details["radii"] = {
            bound: 100 * best.certified_radius(features[test], bound) / spread
            for bound in ("pairwise", "paper")
        }
        if trial.head == CONVEX:
            encoder = Checkpoint(**pool.run.details["checkpoint"])
            as_head(best, encoder).save(context.folder / HEAD_FOLDER)
    return Outcome(metrics, details)
