"""JSON and JSON Lines, as they are really saved."""

import gzip
import json

import pytest

from icml26 import records
from icml26.errors import UserError
from icml26.records import read_records

ROWS = [{"id": 1, "text": "café\u2028au lait"}, {"id": 2.0, "Text": "tea"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def read(path):
    return [(record.text("id"), record.text("text")) for record in read_records(path)]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff\n" + LINES.replace("\n", "\r\n\r\n"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "".join(json.dumps(row, indent=1) for row in ROWS),
    ],
)
def test_every_way_of_saving_gives_the_same_records(tmp_path, monkeypatch, text, streamed):
    monkeypatch.setattr(records, "WHOLE_BYTES", 0 if streamed else 10**6)
    (tmp_path / "a.json").write_bytes(text.encode())
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(text.encode()))
    assert read(tmp_path / "a.json") == [("1", "café au lait"), ("2", "tea")]
    assert read(tmp_path / "a.json.gz") == read(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINES + '{"id": 3, "te', "line 3: starts invalid JSON"),
        ("[]", "holds no records"),
        ("[1]", "item 1: expected a JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"id": [1]}', "line 1: id is not text"),
    ],
    ids=range(5),
)
def test_a_fault_is_named_with_its_place(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text, "utf-8")
    with pytest.raises(UserError, match=cause):
        read(tmp_path / "a.json")


def test_an_oversized_file_is_refused(tmp_path):
    (tmp_path / "a.json").write_text(LINES, "utf-8")
    with pytest.raises(UserError, match="past the"):
        next(read_records(tmp_path / "a.json", max_bytes=10))
