"""Neighbour joining and UPGMA against scikit-bio, SciPy and the definition."""

import numba
import numpy as np
import pytest
import skbio
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform

from icml26.errors import UserError
from maltree import Samples, build, robinson_foulds, triangle
from maltree.distances import Digests, Matrix, Vectors
from maltree.joining import _join_all
from maltree.newick import from_newick
from maltree.triangle import Storage, Triangle


def distances(kind, size, seed):
    random = np.random.default_rng(seed)
    if kind == "not metric":
        return squareform(random.random(size * (size - 1) // 2) ** 4)
    points = random.normal(size=(size, 8))
    if kind == "clustered":
        points = random.normal(size=(12, 8))[random.integers(12, size=size)] + 0.2 * points
    if kind == "ties":
        points = random.integers(3, size=(size, 3))
    return squareform(pdist(points))


def given(square):
    return Samples.of([f"s{i:05}" for i in range(len(square))], Matrix.from_square(square))


@pytest.mark.parametrize("kind", ["spread", "clustered", "not metric"])
@pytest.mark.parametrize("size", [4, 5, 30, 700])
def test_nj_gives_the_tree_of_scikit_bio(kind, size, paths):
    square = distances(kind, size, seed=size)
    ours = build(given(square))
    theirs = from_newick(str(skbio.tree.nj(skbio.DistanceMatrix(square, ours.names))))
    assert robinson_foulds(ours, theirs) == 0
    np.testing.assert_allclose(paths(ours), paths(theirs), atol=1e-9)


@pytest.mark.parametrize("kind", ["clustered", "not metric", "ties"])
@pytest.mark.parametrize("single", [False, True])
def test_every_join_minimises_q(kind, single, monkeypatch):
    """Replays the joins on a plain matrix, so ties may fall either way."""
    monkeypatch.setattr(triangle, "DOUBLE_PRECISION_UP_TO", 0 if single else 4000)
    square = distances(kind, 300, seed=1)
    pairs, _, _ = _join_all(Triangle.of(Matrix.from_square(square)), average=False)
    nodes = list(range(300))
    for step, pair in enumerate(pairs[:-1]):
        x, y = map(nodes.index, pair)
        u = square.sum(axis=1) / (len(nodes) - 2)
        q = square - u - u[:, None] + np.diag(np.full(len(nodes), np.inf))
        assert q[x, y] <= q.min() + (1e-5 if single else 1e-12)
        square[x] = square[:, x] = (square[x] + square[y] - square[x, y]) / 2
        square, nodes[x] = np.delete(np.delete(square, y, 0), y, 1), 300 + step
        del nodes[y]


@pytest.mark.parametrize("size", [2, 3, 4, 9, 400])
def test_nj_recovers_an_additive_tree(size, random_tree, additive, paths):
    truth = random_tree(size, seed=size)
    found = build(additive(truth))
    assert robinson_foulds(found, truth) == 0
    np.testing.assert_allclose(paths(found), paths(truth), atol=1e-9)


def test_single_precision_recovers_a_large_additive_tree(random_tree, additive):
    truth = random_tree(triangle.DOUBLE_PRECISION_UP_TO + 100)
    assert robinson_foulds(build(additive(truth)), truth) == 0


@pytest.mark.parametrize("kind", ["spread", "clustered", "not metric"])
@pytest.mark.parametrize("size", [2, 3, 30, 700])
def test_upgma_gives_the_tree_of_scipy(kind, size, paths):
    square = distances(kind, size, seed=size)
    theirs = squareform(cophenet(linkage(squareform(square), "average")))
    np.testing.assert_allclose(paths(build(given(square), "upgma")), theirs, atol=1e-12)


def test_threads_and_the_disk_change_nothing(tmp_path, capsys):
    samples = given(distances("clustered", 1500, seed=0))
    usual = build(samples)
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        other = build(samples, storage=Storage(0.001, tmp_path))
    finally:
        numba.set_num_threads(threads)
    assert "from disk" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
    np.testing.assert_array_equal(other.parent, usual.parent)
    np.testing.assert_array_equal(other.length, usual.length)


def test_a_matrix_too_large_for_the_disk_is_refused(tmp_path):
    with pytest.raises(UserError, match="--scratch"):
        Storage(1, tmp_path).allocate(10**15, np.float32)


@pytest.mark.parametrize("method", ["nj", "upgma"])
def test_duplicates_end_up_at_no_distance(method, paths):
    points = np.repeat(1e3 + np.random.default_rng(0).normal(size=(20, 50)), 3, axis=0)
    found = paths(build(Samples.of([f"s{i:02}" for i in range(60)], points), method))
    same = np.arange(60)[:, None] // 3 == np.arange(60) // 3
    # Distances of about 10 are good to a part in 1e9, and NJ's lengths are their differences.
    assert found[same].max() < 1e-8 < 1 < found[~same].min()


def test_vector_distances_are_euclidean_far_from_the_origin():
    points = 1e6 + np.random.default_rng(0).normal(size=(40, 7))
    found = Vectors(points, []).between(slice(None), slice(None))
    np.testing.assert_allclose(found, squareform(pdist(points)), rtol=1e-9)


def test_tlsh_distances_are_those_of_the_reference_library():
    """The digests are of simulated programs and text; the distances are py-tlsh 5.0's."""
    digests = [
        "T183F15C82CB87FDA2CFC4BD3A0B5D12D5D93581B88249FF636869A73CDC5E4D41817600",
        "abe14c83cfc1f9d2cec63a3e175c02d5c93285988a55fb6364795978ac99cd59c1b240",
        "T1B7F15C83DB87FEA2CFC4A9361B5D12D5DA3581A88349FF636869AB7CEC5E0D41817600",
        "T1D711461EB2514772189B13A0557868D5F13B715E7A5F2A84146DF345232B06CC5FF840",
        "T1CB81A6ADE256B1B49880A1B573011733B2D3D2B6245A34B1EDDD7ECC831E1EEC43782A",
        "T1DA45FCE943DCC5D5A81AB3549C3F2AB521C3F56F31C9598C53AB8448DC04DEBEB2C68A",
    ]
    expected = [58, 15, 446, 389, 931, 61, 423, 397, 913, 434, 379, 935, 317, 1119, 1027]
    found = Digests.parse(digests).between(slice(None), slice(None))
    assert squareform(found).tolist() == expected
