"""Files as people save them, and files that must be refused."""

import gzip
import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from icml26.errors import UserError
from maltree import Samples, read_samples
from maltree.writers import write_samples

CLEAN = "id,family,first_seen,x,y\na,Mirai,2021-02-13,0.5,1\nb,Mirai,2020-12-01,1.5,2\nc,,,3,-1\n"
DIGEST = "T1" + "5A" * 35


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_samples(tmp_path / "input", **options)

    return run


def as_parquet(**columns):
    sink = pa.BufferOutputStream()
    parquet.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "Export\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("2021-02-13", "13/02/2021").replace("2020-12-01", "01/12/2020"),
        CLEAN.replace("2021-02-13", "2/13/2021").replace("2020-12-01", "12/1/2020"),
        CLEAN.replace("2021-02-13", "1613217600").replace("2020-12-01", "1 Dec 2020"),
        CLEAN.replace("2021-02-13", "2021-02-14T01:00+02:00").replace("2020-12-01", "44166"),
        CLEAN.replace("b,Mirai", "b,mirai").replace("c,,", "c,Cluster 7,n/a"),
        ",SHA256,Signature,First Seen,x,y,note\n0,a,Mirai,20210213,.5,1,hm\n"
        "1,b,Mirai,2020/12/01,1.5,2,\n2,c,,,3,-1,\n",
        gzip.compress(CLEAN.encode(), mtime=0),
        gzip.compress(f"#####\n# Dump\n# {CLEAN}# 3 entries\n".encode(), mtime=0),
        CLEAN.replace("2021-02-13", "2021.12").replace("2020-12-01", "1.6068e+12"),
        CLEAN.replace("\n", ",1600000000\n").replace("y,1600000000", "y,first_submission_date"),
        as_parquet(
            id=list("abc"),
            family=["Mirai", "Mirai", None],
            first_seen=np.array(["2021-02-13", "2020-12-01", "NaT"], "M8[ns]"),
            embedding=[[0.5, 1], [1.5, 2], [3, -1]],
        ),
    ],
    ids=range(14),
)
def test_one_table_saved_in_many_ways(content, read):
    samples = read(content)
    assert (samples.ids, samples.families.tolist()) == (list("abc"), ["Mirai", "Mirai", ""])
    assert samples.first_seen.astype(str).tolist() == ["2021-02-13", "2020-12-01", "NaT"]
    assert samples.vectors.values.tolist() == [[0.5, 1], [1.5, 2], [3, -1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("id,x\n", "no rows"),
        (b"\x89PNG\0\0\0\x81", "not a text file"),
        (CLEAN.replace("1.5", "NaN"), "line 3: x 'NaN' is not a number"),
        (CLEAN.replace("1.5", ""), "line 3: the x is missing"),
        (CLEAN.replace("b,", "a,"), "line 3: the id 'a' is on line 2 too"),
        (CLEAN.replace("2021-02-13", "01/02/2021"), "day or its month first"),
        (CLEAN.replace("2021-02-13", "soon"), "line 2: first_seen 'soon' is not a date"),
        (f"id,tlsh\na,{DIGEST}\nb,{DIGEST[:-1]}", "line 3.*not a TLSH digest"),
        (",a,b\na,0,1\nb,1,0", "--distances"),
        ("id,a,b\na,0,1\nb,1,0", "--distances"),
        (CLEAN.replace("2021-02-13", "21-03-04"), "four-digit year"),
        (as_parquet(id=["a"], x=[1.0])[:-9], "unreadable"),
        (as_parquet(id=["a", "b"], x=[1.0, None]), "x of 'b' is not a number"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged|unreadable"),
        ('{"a": {"embedding": [1, 2]}, "b": {"embedding": [1', "not valid JSON"),
        ('{"a": {"embedding": [1, 2]}, "b": {"embedding": [1]}}', "'b' has 1 numbers"),
        ('{"a": {"embedding": [1, null]}}', "not a list of numbers"),
    ],
    ids=range(18),
)
def test_a_bad_table_names_the_file_and_the_cause(content, cause, read):
    with pytest.raises(UserError, match=f"input.*({cause})"):
        read(content)


def test_digests_from_a_table_or_a_listing(read, capsys):
    other = "T1" + "5A" * 34 + "5B"
    table = read(f"tlsh,family,radius\n{DIGEST},A,3\nTNULL,A,1\n{other},B,9\n{DIGEST},A,2\n")
    assert table.ids == [DIGEST, other, f"{DIGEST}-2"]
    assert "line 3" in capsys.readouterr().err
    listing = read(f"{DIGEST}\tmy file.exe\n{other[2:].lower()}\tother.exe\n")
    assert listing.ids == ["my file.exe", "other.exe"]
    assert listing.distances.between(slice(1), slice(2)).tolist() == [[0, 1]]


def test_the_papers_json_with_its_timestamps(read, tmp_path):
    (tmp_path / "dates.json").write_text('{"b": {"first_submission": "2019-03-04 10:00:00"}}')
    entries = {"a": {"embedding": [3, 4], "family": "X"}, "b": {"embedding": [0, 2]}}
    samples = read(json.dumps(entries), labels=tmp_path / "dates.json")
    assert samples.vectors.values.tolist() == [[0.6, 0.8], [0, 1]]
    assert samples.families.tolist() == ["X", ""]
    assert samples.first_seen.astype(str).tolist() == ["NaT", "2019-03-04"]


@pytest.mark.parametrize(
    "content",
    [
        "3\na 0 1.5 2\nb 1.5 0 3\nc 2 3 0\n",
        "  3\r\na\r\nb  1.5\r\nc  2 3\r\n",
        "3\na 0\nb 1.5 0\nc 2 3 0",
        "3\na         0 1.5\n 2\nb         1.5 0\n 3\nc         2 3\n 0\n",
        gzip.compress(b"3\na\t0\t1.5\t2\nb\t1.5\t0\t3\nc\t2\t3\t0\n", mtime=0),
        ",a ,b ,c\na ,0,1.5,2\nb ,1.5,0,3\nc ,2,3,0\n",
        "a\tb\tc\na\t0\t1.5\t2\nb\t1.5\t0\t3\nc\t2\t3\t0\n",
        "Distances\nid;a;b;c\na;0;;\nb;1,5;0;\nc;2;3;0\n",
        ",a,b,c\na,0,1.5,2\nb,,0,3\nc,,,0\n",
        ",a,b,c\na,,,\nb,1.5,,\nc,2,3,\n",
    ],
    ids=range(10),
)
def test_one_matrix_saved_in_many_ways(content, read):
    samples = read(content, distances=True)
    assert samples.ids == list("abc")
    square = samples.distances.between(slice(None), slice(None))
    assert square.tolist() == [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]


def test_a_matrix_without_names_has_its_rows_numbered(read):
    samples = read("0.0,1.5,2\n1.5,0.0,3\n2,3,0.0\n", distances=True)
    assert samples.ids == ["1", "2", "3"]
    assert samples.distances.between(slice(1), slice(3)).tolist() == [[0, 1.5, 2]]


def test_strict_phylip_names(read):
    assert read("2\nS. aureus 0 1\nE. coli K21 0\n", distances=True).ids == [
        "S. aureus",
        "E. coli K2",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("3\na 0 1 2\nb 1 0 3\n", "ends after 2 of its 3"),
        ("2\na 0 1\nb 1 0\nc 1 1\n", "more than the 2 rows"),
        ("3\na 0 1 2\nb 1 0\nc 2 3 0\n", "line 3: 2 distances"),
        ("2\na 0 1\nb 2 0\n", "the other way"),
        ("2\na 1 .5\nb .5 1\n", "similarities"),
        ("2\na 0 nan\nb nan 0\n", "'nan' is not a distance"),
        ("2\na 0 -1\nb -1 0\n", "'-1' is not a distance"),
        ("2\na 0 1\na 1 0\n", "used twice"),
        ("999999999\na 0\n", "may hold 1 to"),
        (",a,b,c\na,0,1,2\nc,2,3,0\nb,1,0,3\n", "column 2 is 'b'"),
        (CLEAN, "not a distance matrix"),
    ],
)
def test_a_bad_matrix_names_the_file_and_the_cause(content, cause, read):
    with pytest.raises(UserError, match=f"input.*{cause}"):
        read(content, distances=True)


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_a_written_table_reads_back_and_holds_no_formula(name, tmp_path):
    ids, families = ["=1+1", "'-x", 'a,"b"'], ["@cmd", "", "é"]
    samples = Samples.of(ids, np.array([[-1.5], [2], [3]]), families, ["2020-01-02", "NaT", "NaT"])
    write_samples(samples, tmp_path / name)
    again = read_samples(tmp_path / name)
    assert (again.ids, again.families.tolist()) == (ids, families)
    assert again.vectors.values.tolist() == [[-1.5], [2], [3]]
    if name.endswith("csv"):
        assert "\n'=1+1,'@cmd,2020-01-02,-1.5\n" in (tmp_path / name).read_text()
