"""The convex head as a scikit-learn classifier, for features of any kind."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cld.admm import solve
from cld.network import Bound, Floats, ReluNetwork
from cld.program import Program, sample_patterns

WIDE_GAP = 0.25


class ConvexClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A two-layer ReLU network trained through its convex reformulation.

    Parameters
    ----------
    n_gates : P, the number of activation patterns. A class has up to 2P neurons.
    beta : the weight of the group-lasso penalty.
    standardize : centre and scale the features, and give neurons a bias. This is folded into the
        weights, so radii are in the units of X. False gives the paper's program on X as it is.
    tol : stop once ADMM's relative primal and dual residuals are both under this.
    max_iter : the most ADMM iterations.
    rho : a fixed ADMM penalty. By default it adapts.
    rank : the rank of the Nyström preconditioner; 0 turns it off.
    backend : a JAX platform such as "cpu" or "gpu". Samples are sharded over all of its devices.
    random_state : seeds the gates.

    Attributes
    ----------
    classes_ : the labels.
    network_ : the trained `ReluNetwork`.
    convergence_ : residuals, constraint violation, objective and optimality gap.
    n_iter_ : the ADMM iterations that ran.
    """

    def __init__(
        self,
        *,
        n_gates: int = 16,
        beta: float = 0.1,
        standardize: bool = True,
        tol: float = 1e-3,
        max_iter: int = 2000,
        rho: float | None = None,
        rank: int = 512,
        backend: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_gates = n_gates
        self.beta = beta
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.rho = rho
        self.rank = rank
        self.backend = backend
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on X of shape (n_samples, n_features) and labels y of shape (n_samples,)."""
        self._check_parameters()
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class; at least two are needed")

        if self.standardize:
            scaler = StandardScaler().fit(features)
            # Rows get a norm near 1, so that one β suits every number of features.
            scale = scaler.scale_ * np.sqrt(features.shape[1])
            features = np.column_stack([(features - scaler.mean_) / scale, np.ones(len(features))])
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        patterns = sample_patterns(features, self.n_gates, np.random.default_rng(seed))
        weights, self.convergence_ = solve(
            Program(features, np.eye(len(self.classes_))[codes], patterns, self.beta),
            tol=self.tol,
            max_iter=self.max_iter,
            rho=self.rho,
            rank=self.rank,
            seed=seed,
            devices=jax.devices(self.backend),
        )
        biases = np.zeros(weights.shape[1:])
        if self.standardize:
            weights, biases = weights[:-1] / scale[:, None, None, None], weights[-1]
            biases = biases - np.tensordot(scaler.mean_, weights, 1)
        self.network_ = ReluNetwork(weights, biases)
        self.n_iter_ = self.convergence_.iterations
        if not self.convergence_.converged:
            message = f"ADMM did not reach tol={self.tol:g} in {self.n_iter_} iterations"
            remedy = "raise max_iter or beta" if self.standardize else "try standardize=True"
            warnings.warn(f"{message}; {remedy}", ConvergenceWarning, stacklevel=2)
        elif (gap := self.convergence_.optimality_gap) > WIDE_GAP:
            message = f"ADMM reached tol, but its optimality gap is {gap:.0%}; lower tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The logits (n_samples, n_classes); for two classes, the second's lead (n_samples,)."""
        features = self._checked(X)
        logits = self.network_.logits(features)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        features = self._checked(X)
        return self.classes_[self.network_.logits(features).argmax(axis=1)]

    def margin(self, X: ArrayLike) -> Floats:
        """The predicted class's lead over the runner-up. Shape (n_samples,)."""
        features = self._checked(X)
        return self.network_.margin(features)

    def certified_radius(self, X: ArrayLike, bound: Bound = "pairwise") -> Floats:
        """For each row, an ℓ₂ distance within which its predicted label cannot change.

        `bound="paper"` gives the paper's smaller radius. See `ReluNetwork.certified_radius`.
        """
        features = self._checked(X)
        return self.network_.certified_radius(features, bound)

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "network_")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _check_parameters(self) -> None:
        check_scalar(self.n_gates, "n_gates", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.rank, "rank", Integral, min_val=0)
        check_scalar(self.tol, "tol", Real, min_val=0)
        for name, value in (("beta", self.beta), ("rho", 1 if self.rho is None else self.rho)):
            check_scalar(value, name, Real, min_val=0, max_val=np.inf, include_boundaries="neither")
            if np.isnan(value):
                raise ValueError(f"{name} must be a number, not NaN")
