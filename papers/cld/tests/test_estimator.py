import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.datasets import load_digits, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from cld import ConvexClassifier
from cld.network import ReluNetwork


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    results = check_estimator(ConvexClassifier())
    assert sum(result["status"] == "passed" for result in results) > 45


def test_it_learns_what_no_linear_model_can():
    x, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    x = x * [1000, 0.001] + [5e4, 3]
    assert ConvexClassifier(beta=0.5).fit(x[:200], y[:200]).score(x[200:], y[200:]) > 0.95


def test_the_papers_program_has_no_bias():
    x, y = load_digits(n_class=3, return_X_y=True)
    model = ConvexClassifier(standardize=False).fit(x[:60], y[:60])
    np.testing.assert_allclose(model.decision_function(3 * x), 3 * model.decision_function(x))
    assert model.score(x[60:], y[60:]) > 0.8


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="in 2 iterations"):
        ConvexClassifier(max_iter=2).fit(np.eye(4), list("abab"))


@pytest.mark.parametrize("standardize", [True, False])
def test_constant_features_certify_nothing_false(standardize):
    model = ConvexClassifier(standardize=standardize).fit(np.zeros((6, 3)), list("aaaabb"))
    assert model.predict(np.ones((1, 3))) == "a"
    assert model.certified_radius(np.ones((1, 3))) >= 0


@pytest.mark.parametrize("options", [{"beta": 0}, {"n_gates": 0}, {"rho": -1}, {"rank": -1}])
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ConvexClassifier(**options).fit(np.eye(2), [0, 1])


def attack(model, x, radii, steps=40):
    """Projected gradient descent on the margin. Returns which labels it flipped at any step."""
    weights, biases = jnp.asarray(model.network_.weights), jnp.asarray(model.network_.biases)
    labels = model.predict(x)
    own = labels[:, None] == model.classes_

    @jax.jit
    @jax.grad
    def slope(points):
        hidden = jax.nn.relu(jnp.tensordot(points, weights, 1) + biases)
        logits = (hidden[:, :, 0] - hidden[:, :, 1]).sum(axis=-1)
        return jnp.sum(logits * own) - jnp.where(own, -jnp.inf, logits).max(axis=1).sum()

    def lengths(vectors):
        return np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30

    change, flipped = np.zeros_like(x), np.zeros(len(x), bool)
    for _ in range(steps):
        gradient = np.asarray(slope(x + change), np.float64)
        change -= 0.2 * radii[:, None] * gradient / lengths(gradient)
        change *= np.minimum(1, radii[:, None] / lengths(change))
        flipped |= model.predict(x + change) != labels
    return flipped


@pytest.mark.parametrize("classes", [2, 3])
def test_no_attack_inside_the_radius_flips_a_label(classes):
    x, y = load_digits(n_class=classes, return_X_y=True)
    x = x + np.random.default_rng(0).normal(size=x.shape)
    model = ConvexClassifier().fit(x[:60], y[:60])
    x = x[60:]
    radii = model.certified_radius(x)
    assert not attack(model, x, 0.999 * radii).any()
    assert attack(model, x, 5 * radii).mean() > 0.9  # so the attack has teeth
    assert np.all(radii >= 1.999 * model.certified_radius(x, bound="paper"))


def test_the_radius_is_exact_where_the_bound_is_tight():
    """f₀ = relu(2h + 10) and f₁ = relu(5 − 3h) cross at h = −1."""
    weights = np.array([[[[2.0], [0]], [[-3], [0]]]])
    network = ReluNetwork(weights, np.array([[[10.0], [0]], [[5], [0]]]))
    points = np.array([[1.0], [-1.5]])
    np.testing.assert_allclose(network.margin(points), [10, 2.5])
    np.testing.assert_allclose(network.certified_radius(points), [2, 0.5])
    np.testing.assert_allclose(network.certified_radius(points, "paper"), [1, 0.25])
