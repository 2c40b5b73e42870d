"""Paths, splits, rooting and Newick, against DendroPy and Biopython."""

import io

import dendropy
import numpy as np
import pytest
from Bio import Phylo
from dendropy.calculate import treecompare
from hypothesis import example, given, settings
from hypothesis import strategies as st

from maltree import Samples, Tree, family_graph, place, robinson_foulds, validate
from maltree.building import reroot
from maltree.newick import ENCODED_MARK, from_newick, to_newick
from maltree.rooting import root_at_leaf, root_at_midpoint
from maltree.viewer import render_page


def in_dendropy(tree, **options):
    return dendropy.Tree.get(data=to_newick(tree), schema="newick", **options)


def test_path_lengths_match_dendropy_for_any_subset(random_tree):
    tree = random_tree(40)
    peer = in_dendropy(tree)
    leaves = np.random.default_rng(0).permutation(40)[:15]
    taxa = [peer.taxon_namespace.get_taxon(tree.names[leaf]) for leaf in leaves]
    distance = peer.phylogenetic_distance_matrix().patristic_distance
    expected = [[distance(a, b) for b in taxa] for a in taxa]
    np.testing.assert_allclose(list(tree.path_lengths(leaves)), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_robinson_foulds_matches_dendropy(seed, random_tree):
    one = random_tree(12, seed)
    other = Tree([*one.names[:3][::-1], *one.names[3:]], one.parent, one.length)
    taxa = dendropy.TaxonNamespace()
    peers = [in_dendropy(t, taxon_namespace=taxa, rooting="force-unrooted") for t in (one, other)]
    expected = treecompare.symmetric_difference(*peers) / (2 * (12 - 3))
    assert robinson_foulds(one, root_at_leaf(other, 5)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [2, 3, 10, 60])
def test_midpoint_rooting_matches_dendropy_and_keeps_paths(size, random_tree, paths):
    tree = random_tree(size, size)
    rooted = root_at_midpoint(tree)
    np.testing.assert_allclose(paths(rooted), paths(tree), atol=1e-12)
    assert rooted.depth.max() == pytest.approx(paths(tree).max() / 2)
    if size > 2:
        peer = in_dendropy(tree, rooting="force-rooted")
        peer.reroot_at_midpoint()
        depths = {leaf.taxon.label: leaf.distance_from_root() for leaf in peer.leaf_nodes()}
        np.testing.assert_allclose(rooted.depth[:size], [depths[name] for name in tree.names])


def test_the_earliest_sample_becomes_the_outgroup(random_tree, paths):
    tree = random_tree(9)
    dates = ["2021-01-01"] * 4 + ["NaT", "2020-05-05"] + ["2022-01-01"] * 3
    rooted = reroot(tree, Samples.of(tree.names, first_seen=dates), "earliest")
    assert rooted.parent[5] == rooted.root
    assert len(rooted.children[rooted.root]) == 2
    np.testing.assert_allclose(paths(rooted), paths(tree), atol=1e-12)


AWKWARD = st.text(st.sampled_from("aAb_ '\"\\%41()[],:;&=#\n\té漢İ"), min_size=1, max_size=4)


@settings(max_examples=400)
@given(st.lists(AWKWARD | st.text(min_size=1), min_size=1, max_size=5, unique=True))
@example(["a b", "a_b", "it's", "(x:1)", "[note]", "007", "1e5"])
@example(["Mirai", "mirai", "MIRAI", "%4D", ";"])
def test_any_names_survive_and_open_elsewhere(names):
    size = len(names)
    tree = Tree.from_parents(names, [size] * size + [-1], [1.0] * size + [0])
    text = to_newick(tree)
    assert from_newick(text).names == names
    from_dendropy = [leaf.taxon.label for leaf in in_dendropy(tree).leaf_nodes()]
    from_biopython = [leaf.name for leaf in Phylo.read(io.StringIO(text), "newick").get_terminals()]
    assert from_dendropy == from_biopython
    assert len(set(from_dendropy)) == size
    assert from_dendropy == names or text.startswith(ENCODED_MARK)


def test_ordinary_awkward_names_are_not_encoded():
    names = ["a b", "a_b", "it's", "100% (x:1)", "[note]", "é漢"]
    assert "[maltree" not in to_newick(Tree.from_parents(names, [6] * 6 + [-1], [1.0] * 7))


def test_newick_from_other_programs(paths):
    tree = from_newick("[&R] (\n (a:1e0, 'b c':2)95:0.5 [x],\r\n ((d_e:1):2,f:1,g:1)'n':1):0.1;\n")
    assert tree.names == ["a", "b c", "d_e", "f", "g"]
    assert paths(tree)[0].tolist() == [0, 3, 5.5, 3.5, 3.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(a:1,b:1", "closing semicolon"),
        ("(a:1,b:1));", "unexpected"),
        ("((a:1,b:1):1;", "unexpected"),
        ("(a:1,a:1);", "twice"),
        ("(a,b);", "no length"),
        ("(a:1,b:nan);", "no length"),
        ("(a:1,:1);", "no name"),
        ("(a:x,b:1);", "no number"),
        ("(a:1,b:1);(a:1,b:1);", "more than one"),
        ("(a:1,'b:1);", "unexpected"),
    ],
)
def test_malformed_newick_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        from_newick(text)


def test_a_tree_50000_deep_goes_through_everything():
    size = 50_001
    text = "(" * (size - 1) + "s0:1" + "".join(f",s{i}:1):1" for i in range(1, size)) + ";"
    tree = from_newick(text)
    assert tree.depth[0] == size - 1
    assert robinson_foulds(from_newick(to_newick(tree)), root_at_leaf(tree, 0)) == 0
    assert root_at_midpoint(tree).depth.max() == size / 2
    names = [*tree.names, "new"]
    families = ["deep"] * 25_000 + ["shallow"] * 25_002
    dates = np.datetime64("2000-01-01") + np.arange(size + 1)[::-1] // 10
    samples = Samples.of(names, np.append(np.arange(size), 7.0)[:, None], families, dates)
    assert validate(tree, samples, 2).root_to_tip.correlation == pytest.approx(1)
    assert list(family_graph(tree, samples).edges) == [("shallow", "deep")]
    assert place(tree, samples)[1][0].nearest == "s7"
    assert "s50000" in render_page(tree, samples, "deep")
