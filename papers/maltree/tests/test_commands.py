"""The commands, end to end."""

import csv
from pathlib import Path

import networkx as nx
import pytest

from maltree import read_newick, read_samples
from maltree.cli import app


def test_from_reports_to_every_answer(maltree):
    maltree("example", "demo", "--per-family", 15)
    inputs = ["--reports", "demo/reports", "--labels", "demo/labels.csv"]
    maltree("features", *inputs, "--text-model", "hashing", "-o", "table.parquet")
    assert maltree("build", "table.parquet", "--root", "earliest", "-o", "tree.nwk")["leaves"] == 60
    assert maltree("compare", "tree.nwk", "demo/true-tree.nwk")["robinson_foulds"] < 0.7
    checked = maltree("validate", "tree.nwk", "demo/labels.csv")
    assert checked["root_to_tip_within_families"]["slope"] > 0

    rates = maltree("rates", "table.parquet", "-o", "rates.csv")["families"]
    saved = list(csv.DictReader(Path("rates.csv").read_text().splitlines()))
    assert [float(row["trend_high"]) for row in saved] == [rate["trend"]["high"] for rate in rates]
    edges = maltree("lineage", "tree.nwk", "table.parquet", "-o", "graph.graphml")["edges"]
    assert sorted(nx.read_graphml("graph.graphml").edges) == [(e["from"], e["to"]) for e in edges]
    assert len(edges) == 3

    assert (
        maltree("train", "table.parquet", "--width", 8, "-o", "model")["validation_accuracy"] > 0.5
    )
    assert maltree("reduce", "model", "table.parquet", "-o", "small.csv")["features"] == 8


@pytest.mark.parametrize("method", ["nj", "upgma"])
@pytest.mark.parametrize("root", ["built", "midpoint", "earliest"])
def test_one_and_two_samples(method, root, maltree):
    for rows, expected in (
        ("a,2020,1\n", "(a:0);\n"),
        ("a,2020,1\nb,2021,4\n", "(a:1.5,b:1.5);\n"),
    ):
        Path("table.csv").write_text("id,first_seen,x\n" + rows)
        maltree("build", "table.csv", "--method", method, "--root", root, "-o", "tree.nwk")
        assert Path("tree.nwk").read_text() == expected
        assert maltree("view", "tree.nwk", "table.csv", "-o", "page.html")["leaves"] == rows.count(
            "\n"
        )


def test_place_takes_only_the_new_samples_whatever_their_column_order(maltree):
    Path("old.csv").write_text("id,family,x,y\na,A,0,0\nb,B,10,0\nleft out,A,5,5\n")
    Path("new.csv").write_text("id,y,x\nn,0,8\nb,0,10\n")
    Path("tree.nwk").write_text("(a:5,b:5);")
    (placed,) = maltree("place", "tree.nwk", "old.csv", "new.csv", "-o", "grown.nwk")["placed"]
    assert (placed["id"], placed["nearest_family"], placed["distance"]) == ("n", "B", 2)
    assert sorted(read_newick("grown.nwk").names) == ["a", "b", "n"]


def test_labels_may_be_partial_and_in_several_files(maltree):
    one, two = "a" * 32, "b" * 32
    Path("tree.nwk").write_text(f"(({one}:1,{two}:2):1,other:1);")
    Path("families.json").write_text(f'{{"{one}": "X", "{two}": "Y"}}')
    Path("dates.csv").write_text(f"md5,date\n{one.upper()},2021\n{two.upper()},2020\n")
    tables = ["families.json", "dates.csv"]
    (edge,) = maltree("lineage", "tree.nwk", *tables, "--min-samples", 1, "--family", "y")["edges"]
    assert edge == {"from": "X", "to": "Y", "weight": 1, "against_dates": True}
    scores = maltree("validate", "tree.nwk", *tables)["by_year"]
    assert (scores["with_ties"], scores["reversed_with_ties"]) == (0, 1)


def test_a_view_that_rules_the_distances_is_named_and_can_be_balanced(maltree, command):
    rows = ["a,0,0,0,0", "b,0,0,50,50", "c,1,1,10,20", "d,1,1,40,30"]
    Path("table.csv").write_text("\n".join(["id,code_0,code_1,image_0,image_1", *rows]))
    assert "image makes 100%" in command(app, "build", "table.csv", "-o", "plain.nwk")[2]
    assert command(app, "build", "table.csv", "--balance", "-o", "even.nwk")[2] == ""
    balanced = read_samples("table.csv").balanced().vectors.values.var(axis=0)
    assert [sum(balanced[:2]), sum(balanced[2:])] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build table.csv -o table.csv", "also an input"),
        ("build table.csv -o .", "not a file"),
        ("build table.csv --root earliest -o tree.nwk", "table.csv: rooting"),
        ("build table.csv --remove-outliers -o tree.nwk", "table.csv: outliers need"),
        ("build labels.csv -o tree.nwk", "labels.csv: has neither"),
        ("build huge.csv -o tree.nwk", "rescale"),
        ("validate tree.nwk huge.csv", "huge.csv: shares no id with tree.nwk"),
        ("place tree.nwk huge.csv -o new.nwk", "huge.csv: lacks 2 of the tree's 2 leaves"),
        ("features . -o labels.csv", "also an input"),
        ("features . -o table.json", "must end in"),
        ("validate tree.nwk table.csv", "table.csv: fewer than two"),
        ("validate table.csv table.csv", "table.csv: not a usable Newick"),
        ("rates table.csv", "table.csv: no family"),
        ("lineage tree.nwk table.csv", "table.csv: no family"),
        ("place tree.nwk table.csv -o new.nwk", "in the tree already"),
        ("place tree.nwk table.csv huge.csv -o new.nwk", "huge.csv: its features differ"),
        ("features table.csv --views structural --text-model hashing -o x.csv", "nothing usable"),
        ("features nowhere -o x.csv", "nowhere: no such"),
        ("train table.csv -o model", "two families"),
        ("reduce model table.csv -o x.csv", "not a model folder"),
        ("example .", "not an empty folder"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(arguments, cause, maltree):
    files = {
        "table.csv": "id,x\na,1\nb,2\n",
        "huge.csv": "id,y\nc,1e200\nd,2\n",
        "labels.csv": "id,family\na,A\n",
        "tree.nwk": "(a:1,b:1);",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in maltree.fails(*arguments.split())
    assert {path.name: path.read_text() for path in Path().iterdir()} == files
