"""The tool commands, with a scripted server as the rewriter."""

import io
import json
import re
from pathlib import Path

import pytest
from chat_server import chat_server, completion

from dualreform.trec import read_qrels

MODEL = "prompted:openai:test"


@pytest.fixture
def served(monkeypatch):
    """It appends the opening question to the last. Yields the requests."""

    def respond(body):
        lines = body["messages"][0]["content"].split("\n\n")[-1].splitlines()[:-1]
        return completion(" ".join(re.sub(r"^\w+: ", "", line) for line in (lines[-1], lines[0])))

    with chat_server(monkeypatch, respond) as received:
        yield received


def test_evaluate_scores_every_system_and_writes_its_run(run, demo, served):
    run("index", demo, "-o", "geo.index")
    found = run("evaluate", MODEL, demo / "validation.jsonl", "--corpus", "geo.index", "-o", "runs")
    assert found["turns"] == 80
    assert found["scores"]["rewriter"]["R@20"] > found["scores"]["raw query"]["R@20"] + 20
    assert len(list(Path("runs").glob("*.run"))) == len(found["scores"])
    again = ("evaluate", MODEL, demo / "validation.jsonl", "--corpus", demo, "-o", "again")
    assert run(*again, "--qrels", "runs/qrels.txt") == found


def test_pseudo_label_counts_what_it_skips(run, demo):
    replies = ["The capital is Lima.", "", "UNANSWERABLE", "I don't know."]
    chats = [
        {
            "messages": [
                {"role": "user", "content": "Well?"},
                {"role": "assistant", "content": reply},
            ]
        }
        for reply in replies
    ]
    Path("log.json").write_text(json.dumps(chats))
    found = run("pseudo-label", "log.json", "--corpus", demo, "-o", "log.qrels")
    assert (found["turns"], found["skipped"]) == (1, {"empty": 1, "unanswerable": 2})
    (references,) = read_qrels(Path("log.qrels")).values()
    assert (len(references), next(iter(references))) == (3, "PE-capital")


def test_search_remembers_the_conversation_until_told_not_to(
    app, command, demo, served, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO("Peru\n\ncurrency\n/new\ncurrency\n/quit\nmore\n"))
    status, printed, _ = command(app, "search", MODEL, "--corpus", demo, "--json")
    turns = [json.loads(line) for line in printed.splitlines()]
    assert status == 0
    assert [turn["rewrite"] for turn in turns] == [
        "Peru Peru",
        "currency Peru",
        "currency currency",
    ]
    assert turns[1]["hits"][0]["id"] == "PE-currency"


def test_rewrite_takes_messages_or_a_log_and_guards_spreadsheets(run, served):
    assert run("rewrite", MODEL, "Peru", "A country.", "capital")["rewrite"] == "capital Peru"
    Path("log.jsonl").write_text(
        json.dumps({"id": 1, "messages": [{"role": "user", "content": "=1+1"}]})
    )
    run("rewrite", MODEL, "--log", "log.jsonl", "-o", "out.csv")
    assert Path("out.csv").read_text() == "id,query,rewrite\n1_1,'=1+1,'=1+1 =1+1\n"


def test_mistakes_get_one_line_and_change_nothing(refusal, demo, served, tmp_path):
    log, other = demo / "test.jsonl", tmp_path / "other.jsonl"
    other.write_text('{"id": "x", "text": "unrelated"}')
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    assert "no such model" in refusal("rewrite", "absent", "Hello?")
    assert "end in a question" in refusal("rewrite", MODEL, "Hello?", "Hi.")
    assert "must end in .index" in refusal("index", other, "-o", other)
    assert "choose none" in refusal("index", other, "-o", "a.index", "--language", "klingon")
    assert "none of the relevant" in refusal("evaluate", MODEL, log, "--corpus", other)
    assert "more than runs" in refusal("evaluate", MODEL, log, "--corpus", demo, "-o", "mine")
    assert "more than a model" in refusal("train", log, "--corpus", demo, "-o", "mine")
    assert "one of the inputs" in refusal(
        "pseudo-label", "mine/notes.txt", "--corpus", demo, "-o", "mine/notes.txt"
    )
    assert "unknown key" in refusal("train", log, "--corpus", demo, "-o", "m", "--set", "dpo.rat=1")
    assert "no reference rewrites" in refusal(
        "train", log, "--corpus", demo, "-o", "m", "--warm-up", log
    )
