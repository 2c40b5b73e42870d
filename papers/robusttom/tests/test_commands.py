import json
from dataclasses import replace
from pathlib import Path

import pytest
from chat_server import chat_server, completion

from robusttom import read_items
from robusttom.items import write_items

SAVED = Path(__file__).parent / "saved"
TINY = ["width=16", "layers=1", "stories=20", "course.steps=3"]


def settings(*assignments):
    return [part for each in assignments for part in ("--set", each)]


def test_audit_fails_on_a_shortcut_only_if_asked(run, command, app):
    run("generate", "-o", "clean", "--train", 200, "--test", 5)
    run("generate", "-o", "prone", "--train", 200, "--test", 5, "--shortcut-prone")
    assert command(app, "audit", "clean/train.jsonl", "--fail-on-shortcut")[0] == 0
    assert command(app, "audit", "prone/train.jsonl", "--fail-on-shortcut")[0] == 3
    found = run("audit", "prone/train.jsonl", "-o", "page.html", "--filter", "hard.jsonl")
    assert found["verdict"] == "prone"
    assert "outermost agent" in Path("page.html").read_text()
    assert found["kept"] == len(read_items("hard.jsonl")) < 100


def test_control_questions_are_audited_only_if_asked(run, stories):
    controls = [replace(item, order=0, id=f"control {item.id}", answer=0) for item in stories]
    write_items(Path("data.jsonl"), stories + controls)
    assert run("audit", "data.jsonl")["verdict"] == "free"
    assert run("audit", "data.jsonl", "--with-controls")["verdict"] != "free"


@pytest.mark.parametrize("frames", [(), ("--frames",)])
def test_from_a_warm_start_to_scores(run, frames):
    run("generate", "-o", "data", "--train", 8, "--test", 6, *frames)
    run("warm-start", "-o", "start", *settings(*TINY), *frames)
    brief = settings("course.steps=2", "course.batch=2", "max_tokens=4")
    trained = run("train", "data/train.jsonl", "--base", "start", "-o", "end", *brief)
    assert len(trained["steps"]) == 2
    scores = run("evaluate", "data/counterfactual.jsonl", "--model", "end", "-o", "replies.jsonl")
    assert scores["questions"] == len(Path("replies.jsonl").read_text().splitlines())
    assert scores["counterfactual"]["pairs"] > 0
    assert not list(Path().glob("*unfinished*"))


def test_the_first_formats_still_open(run):
    items = SAVED / "format-1.jsonl"
    assert read_items(items)[1].twin_of == read_items(items)[0].id
    found = run("cues", items, "--model", SAVED / "format-1", "-o", "cues.html", "--max-tokens", 4)
    assert 0 < found["attention_share"] < 1
    assert 'class="cue" style' in Path("cues.html").read_text()


def test_a_served_model_is_evaluated(run, stories, monkeypatch):
    write_items(Path("data.jsonl"), stories)
    with chat_server(monkeypatch, lambda body: completion("<think>hm</think><answer>A</answer>")):
        found = run("evaluate", "data.jsonl", "--model", "openai:any")
    assert found["accuracy"] == sum(item.answer == 0 for item in stories) / len(stories)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit few.jsonl", "needs 20 different stories"),
        ("audit data.jsonl --filter data.jsonl", "one of the inputs"),
        ("audit data.jsonl --rules rules.jsonl", "rules.jsonl, line 1: pick"),
        ("audit data.jsonl --margin 20", "--margin"),
        ("generate -o .", "not an empty folder"),
        ("train barred.jsonl --base any -o out", "OpenToM's makers ask"),
        ("train few.jsonl --base any -o out --method trace-sft", "has no trace"),
        ("evaluate data.jsonl", "`robusttom reproduce` leaves"),
        ("cues few.jsonl", "no question has cues"),
    ],
)
def test_refusals(refusal, stories, arguments, cause):
    write_items(Path("data.jsonl"), stories)
    write_items(Path("few.jsonl"), [replace(stories[0], cues=(), trace="")])
    write_items(Path("barred.jsonl"), [replace(stories[0], evaluation_only="OpenToM")])
    Path("rules.jsonl").write_text(json.dumps({"pick": "eval"}))
    assert cause in refusal(*arguments.split())
