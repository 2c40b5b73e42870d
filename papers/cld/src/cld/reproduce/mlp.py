"""The paper's non-convex baseline: one hidden layer with dropout, trained by AdamW."""

from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen
from jax import Array
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from cld.network import Floats

HIDDEN, BATCH, WEIGHT_DECAY = 256, 32, 1e-2


class _Perceptron(linen.Module):
    classes: int

    @linen.compact
    def __call__(self, features: Array, kept: Array | float = 1.0) -> Array:
        """`kept` is the dropout mask, already divided by its mean."""
        return linen.Dense(self.classes)(kept * linen.relu(linen.Dense(HIDDEN)(features)))


@partial(jax.jit, static_argnames=["model"])
def _train(
    model: _Perceptron,
    features: Array,
    codes: Array,
    batches: Array,
    learning_rate: float,
    dropout: float,
    key: Array,
) -> Any:
    schedule = optax.cosine_decay_schedule(learning_rate, len(batches))
    optimiser = optax.adamw(schedule, weight_decay=WEIGHT_DECAY)

    def loss(weights: Any, rows: Array, key: Array) -> Array:
        kept = jax.random.bernoulli(key, 1 - dropout, (len(rows), HIDDEN)) / (1 - dropout)
        logits = model.apply(weights, features[rows], kept)
        return optax.softmax_cross_entropy_with_integer_labels(logits, codes[rows]).mean()

    def step(state: tuple[Any, Any], batch: tuple[Array, Array]) -> tuple[tuple[Any, Any], None]:
        weights, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(weights, *batch), moments, weights)
        return (optax.apply_updates(weights, updates), moments), None

    keys = jax.random.split(key, len(batches) + 1)
    weights = model.init(keys[0], features[:1])
    return jax.lax.scan(step, (weights, optimiser.init(weights)), (batches, keys[1:]))[0][0]


class Mlp:
    def __init__(self, learning_rate: float, dropout: float, steps: int, seed: int) -> None:
        self.learning_rate, self.dropout, self.steps, self.seed = (
            learning_rate,
            dropout,
            steps,
            seed,
        )

    def fit(self, features: Floats, labels: NDArray[Any]) -> Self:
        self._classes, codes = np.unique(labels, return_inverse=True)
        self._scaler, self._model = StandardScaler().fit(features), _Perceptron(len(self._classes))
        batches = np.random.default_rng(self.seed).integers(len(codes), size=(self.steps, BATCH))
        spare = -len(codes) % 256  # rows that no batch draws, so that sizes share a compiled loop
        weights = _train(
            self._model,
            jnp.asarray(np.pad(self._scaler.transform(features), ((0, spare), (0, 0)))),
            jnp.asarray(np.pad(codes, (0, spare))),
            jnp.asarray(batches),
            self.learning_rate,
            self.dropout,
            jax.random.key(self.seed),
        )
        self._weights = jax.block_until_ready(weights)
        return self

    def predict(self, features: Floats) -> NDArray[Any]:
        logits = self._model.apply(self._weights, self._scaler.transform(features))
        return self._classes[np.asarray(logits).argmax(axis=1)]
