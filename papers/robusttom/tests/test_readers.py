import json
import zipfile
from collections import Counter

import pytest

from icml26.data import DataUnavailable, fetch
from icml26.errors import UserError
from robusttom import read_items
from robusttom.datasets import REAL
from robusttom.items import write_items

ROW = {
    "story": "It is in the jar.",
    "question": "Where?",
    "choices": ["box", "jar"],
    "answer": "jar",
}
HEADER = "story,question,choices,answer\nIt is in the jar.,Where?,"
TOMI = (
    "1 Ann entered the hall.\n2 The key is in the red_box.\n3 Ann moved the key to the jar.\n"
    "4 Where will Ann look for the key?\tjar\t1\n"
)


def read(tmp_path, content, name="data"):
    (tmp_path / name).write_text(
        content if isinstance(content, str) else json.dumps(content), "utf-8"
    )
    return read_items(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        ROW,
        [ROW | {"answer": 1}],
        ROW | {"answer": "B"},
        ROW | {"answer": "(b) Jar."},
        ROW | {"choices": ["A. box", "B. jar"]},
        ROW | {"choices": {"2": "box", "1": "jar"}, "answer": "1"},
        ROW | {"choices": {"label": ["x", "y"], "text": ["box", "jar"]}, "answer": "y"},
        {"data": [{key.upper(): value for key, value in ROW.items()}]},
        HEADER + "box|jar,1",
        HEADER + "\"['box', 'jar']\",jar",
        HEADER + "['box' 'jar'],1.0",
        HEADER + '"A. box, B. jar",b',
        "\ufeffContext;Question;Options;Label\r\nIt is in the jar.;Where?;box, jar;jar\r\n",
    ],
)
def test_every_layout_gives_the_same_item(tmp_path, content):
    (item,) = read(tmp_path, content)
    assert (item.story, item.question, item.choices) == (ROW["story"], "Where?", ("box", "jar"))
    assert item.answer == 1


def test_among_numbers_a_string_is_an_option_and_a_number_a_position(tmp_path):
    rows = [ROW | {"choices": ["1", "2", "-1"], "answer": given} for given in ("1", 1, "-1")]
    assert [item.solution for item in read(tmp_path, rows)] == ["1", "2", "-1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("some prose", "no header row"),
        (json.dumps(ROW)[:30], "invalid JSON"),
        (ROW | {"answer": "urn"}, "not one of the choices"),
        (ROW | {"answer": 2}, "position from 0"),
        (ROW | {"choices": ["box"]}, "2 to 26 options"),
        (ROW | {"story": None}, "story is missing"),
        (ROW | {"story": "x" * 100_001}, "past the limit"),
        (ROW | {"order": "high"}, "not a whole number"),
        (ROW | {"cues": ["elsewhere"]}, "not part of the story"),
        (ROW | {"images": ["gone.png"]}, "no image"),
        (ROW | {"format": 2}, "upgrade"),
        (TOMI + "1 Bob entered the hall.\n", "has no question"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=f"data.*{cause}"):
        read(tmp_path, content)


def test_what_is_written_is_read_back_and_joined_files_keep_their_twins(tmp_path, stories):
    write_items(tmp_path / "once.jsonl", stories)
    assert read_items(tmp_path / "once.jsonl") == stories
    second = read(tmp_path, 2 * (tmp_path / "once.jsonl").read_text())[len(stories) :]
    assert {item.twin_of for item in second} - {""} <= {item.id for item in second}


def test_tomi_is_read_from_its_text_and_its_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "tomi.zip", "w") as archive:
        archive.writestr("tomi/fb_all_test.txt", TOMI)
    (item,) = read(tmp_path, TOMI)
    assert (set(item.choices), item.solution, item.order) == ({"jar", "red_box"}, "jar", 1)
    assert read_items(tmp_path / "tomi.zip") == [item]


@pytest.mark.parametrize(
    ("name", "options", "orders"),
    [
        ("tomi", {2}, {0: 1998, 1: 1998, 2: 1998}),
        ("hi-tom", {15}, dict.fromkeys(range(5), 120)),
        ("opentom", {2, 3}, {0: 1190, 1: 2980, 2: 2384}),
        ("tomato", {4}, {2: 806}),
        ("mmtom-qa", {2}, {1: 600}),
        ("muma-tom", {3}, {1: 600, 2: 300}),
        ("bigtom", {2}, {1: 800}),
    ],
)
def test_the_real_sets_are_read_whole(name, options, orders):
    try:
        items = read_items(fetch(REAL[name]).folder)
    except DataUnavailable:
        pytest.skip("no data mirror")
    assert {len(item.choices) for item in items} == options
    assert Counter(item.order for item in items) == orders
    assert all(item.story and item.question for item in items)
    assert bool(items[0].evaluation_only) == (name in ("opentom", "tomato"))
