"""The tool commands, with a scripted server as the chat model."""

import json
import re
from pathlib import Path

import pytest
from chat_server import chat_server, completion

QUESTIONS = [
    {"question": "Where is Lord Byron from?", "answers": ["London"], "kind": "easy"},
    {"question": "How old was Anne Milbanke?", "answer": 67.0, "kind": "hard"},
]
FORMS = ["(JOIN (R home_town) Lord_Byron)", "(JOIN (R age) Anne_Milbanke)"]


@pytest.fixture
def questions(tmp_path):
    rows = [row | {"s_expression": form} for row, form in zip(QUESTIONS, FORMS, strict=True)]
    (tmp_path / "questions.json").write_text(json.dumps(rows))
    return tmp_path / "questions.json"


@pytest.fixture
def served(monkeypatch):
    """It follows a hint. Without one it asks for the home town, after one malformed try."""

    def respond(body):
        last = body["messages"][-1]["content"]
        if hint := re.search("<hint>(.*)</hint>", last):
            move = hint[1]
        elif "Question:" in last:
            move = "<action> Find [ e1 ] </action>"
        elif "error" in last:
            move = "<action> Find_relation [ e1 | home_town ] </action>"
        else:
            move = "<answer> expression1 </answer>"
        return completion(f"<think>Let me see.</think>{move} and more")

    with chat_server(monkeypatch, respond) as received:
        yield received


def test_ask_shows_the_answer_the_trace_and_both_queries(run, family, served):
    found = run("ask", family, "Where is lord byron from?", "--model", "openai:test")
    assert (found["answers"], found["links"]) == (["London"], {"e1": "Lord_Byron"})
    assert [turn["observation"][:11] for turn in found["trace"]] == [
        "error : Fin",
        "expression1",
        "",
    ]
    again = run("query", family, found["s_expression"])
    assert (again["answers"], again["sparql"]) == (["London"], found["sparql"])


def test_evaluate_scores_by_kind(run, family, questions, served):
    found = run("evaluate", family, questions, "--model", "openai:test", "-o", "episodes.jsonl")
    assert (found["F1"], found["by_kind"]["easy"]["F1"], found["linked"]) == (50, 100, 100)
    assert len(Path("episodes.jsonl").read_text().splitlines()) == 2
    assert run("evaluate", family, questions, "--model", "gold")["exact"] == 100


def test_a_teachers_episodes_train_a_policy(run, family, questions, served):
    synthesize = (
        "synthesize",
        family,
        questions,
        "--teacher",
        "openai:test",
        "-o",
        "episodes.jsonl",
    )
    assert run(*synthesize, "--no-reference")["accepted"] == 1
    assert run(*synthesize)["accepted"] == 2
    assert "hint" not in Path("episodes.jsonl").read_text()
    sizes = [
        "primer.drills=40",
        "primer.layers=1",
        "rules.gate=null",
        "sft.epochs=1500",
        "sft.rate=3e-3",
        "grpo.steps=1",
        "grpo.questions=2",
    ]
    settings = [word for size in sizes for word in ("--set", size)]
    run("train", family, questions, "--episodes", "episodes.jsonl", "-o", "model", *settings)
    assert run("evaluate", family, questions, "--model", "model")["F1"] == 100
    assert {path.name for path in Path().iterdir()} == {"episodes.jsonl", "model", questions.name}


def test_made_questions_can_be_read_back(run, family):
    assert run("synthesize", family, "-o", "made.jsonl", "--limit", 40)["questions"] == 40
    assert run("evaluate", family, "made.jsonl", "--model", "gold")["F1"] == 100


def test_mistakes_get_one_line_and_change_nothing(refusal, run, family, questions, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "other.tsv").write_text("a\tb\tc\n")
    run("load", "mine/other.tsv", "-o", "other")
    saved = Path(__file__).parent / "saved" / "format-1"
    assert "more than a knowledge base" in refusal("load", "mine/other.tsv", "-o", "mine")
    assert "`kbqar1 load` makes one" in refusal("query", "mine", "(COUNT a)")
    assert "every bracket closed" in refusal("query", family, "(COUNT person")
    assert "no such model" in refusal("ask", family, "Who?", "--model", "absent")
    assert "another graph" in refusal("ask", "other", "Who?", "--model", saved)
    assert "from 1 to" in refusal("ask", family, " ")
    assert "expected a question" in refusal("evaluate", family, "mine/other.tsv")
    assert "more than a model" in refusal("train", family, questions, "-o", "mine")
