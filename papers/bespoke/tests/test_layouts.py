"""No real BESPOKE rows are at hand: these fixtures follow its published schema."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from bespoke import load_benchmark, read_answers
from bespoke.answers import cleaned
from bespoke.benchmark import CRITERIA, Judged, Query, Rating
from icml26.errors import UserError

SAVED = Path(__file__).parent / "saved"
MARKS = {key: {"score": 3, "feedback": "so-so"} for key in CRITERIA}
SHOTS = {
    "query": "Tea?",
    "gold_information_need": "green",
    "response_list": [{"contents": "Yes.", **MARKS}],
}
JUDGED = [Judged("Yes.", dict.fromkeys(CRITERIA, Rating(3, "so-so")))]
EXPECTED = Query("user1", "7", "Tea?", "green", ["Sencha is green."], "Be brief.", JUDGED, JUDGED)
VALUES = {
    ("gold_information", "gold_information"): json.dumps({"gold_information": EXPECTED.claims}),
    ("personalized_rubric", "personalized_rubric"): "Be brief.",
    ("evaluation_shot", "evaluation_shot"): json.dumps(SHOTS),
    ("meta_test", "meta_test_set"): json.dumps(SHOTS),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
    else:
        path.write_text(content, "utf-8")


def write_tables(folder, values=VALUES):
    key = {"user": "user1", "query-id": "7"}
    write(
        folder / "queries/query_table.parquet",
        [key | {"query": "Tea?", "gold_information_need": "green"}],
    )
    for (kind, table), value in values.items():
        write(folder / kind / f"{table}.parquet", [key | {"id": "0", f"{table}_value": value}])
    chats = [{"user": "user1", "id": number, "history": f"chat {number}"} for number in ("10", "9")]
    write(folder / "chat_history/chat_history.parquet", chats)


def test_the_tables_are_read(tmp_path):
    write_tables(tmp_path)
    found = load_benchmark(tmp_path)
    assert (found.queries, found.histories) == ([EXPECTED], {"user1": ["chat 9", "chat 10"]})
    assert not found.model_labelled


def test_a_table_may_hold_a_row_for_each_part(tmp_path):
    parts = {
        ("gold_information",) * 2: EXPECTED.claims[0],
        ("evaluation_shot",) * 2: json.dumps(SHOTS["response_list"][0]),
    }
    write_tables(tmp_path, VALUES | parts)
    assert load_benchmark(tmp_path).queries == [EXPECTED]


def test_the_judges_folders_are_read(tmp_path):
    for (kind, _), value in VALUES.items():
        suffix = "txt" if "rubric" in kind else "json"
        write(tmp_path / kind / "user1" / f"query-id_7.{suffix}", f"\ufeff{value}\r\n")
    assert load_benchmark(tmp_path).queries == [EXPECTED]


def test_an_annotation_of_format_1_opens_without_its_unfinished_response():
    (query,) = load_benchmark(SAVED / "format-1").queries
    assert (query.text, query.claims, query.shots) == ("Tea?", EXPECTED.claims, JUDGED)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("queries/query_table.parquet", "PAR1", "query_table.parquet: not a whole Parquet"),
        ("queries/query_table.parquet", [{"query": "Tea?"}], "row 1: user is missing"),
        ("evaluation_shot/u/query-id_1.json", '{"query": "Te', "query-id_1.json: not valid JSON"),
        ("evaluation_shot/u/query-id_1.json", json.dumps(SHOTS).replace("3", "7"), "from 1 to 5"),
        ("personalized_rubric/u/query-id_1.txt", "Be brief.", "the text of u's query 1"),
        ("annotations/u/query-id_1.json", '{"format": 2}', "upgrade bespoke"),
        ("notes.txt", "hello", "not a benchmark"),
    ],
)
def test_a_bad_benchmark_is_named_with_its_cause(tmp_path, name, content, cause):
    write(tmp_path / name, content)
    with pytest.raises(UserError, match=cause):
        load_benchmark(tmp_path)


def test_an_outside_answer_may_name_its_query_by_text(tmp_path, benchmark):
    write(
        tmp_path / "mine.jsonl",
        json.dumps({"query": " which LAPTOP should I buy?", "answer": "This [1]."}),
    )
    (answer,) = read_answers(tmp_path / "mine.jsonl", benchmark)
    assert (answer.system, answer.key, answer.response) == ("mine", ("user2", "1"), "This.")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"query_id": 1, "response": "x"}], "matches several queries"),
        ([{"user": "nobody", "query_id": 1, "response": "x"}], "matches no query"),
        ([{"user": "user1", "query_id": 1}], "response is missing"),
        ([{"user": "user1", "query_id": 1, "response": text} for text in "xy"], "a second answer"),
    ],
)
def test_bad_answers_are_named(tmp_path, benchmark, rows, cause):
    write(tmp_path / "mine.jsonl", "\n".join(map(json.dumps, rows)))
    with pytest.raises(UserError, match=f"mine.jsonl, line .*{cause}"):
        read_answers(tmp_path / "mine.jsonl", benchmark)


def test_reasoning_citations_and_urls_come_out_of_an_answer_and_code_stays():
    text = (
        "<think>hm</think>Tea[1][2]. See [this](https://a.test/x_(y)) [3] (https://b.test/). "
        "`v[1]`, w[0] too"
    )
    assert cleaned(text) == (
        "Tea. See this. `v[1]`, w[0] too",
        ["https://a.test/x_(y)", "https://b.test/"],
    )
