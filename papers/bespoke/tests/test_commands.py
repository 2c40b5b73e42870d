import json
import subprocess
import sys
import threading
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from chat_server import chat_server, completion

from bespoke import load_benchmark

SAVED = Path(__file__).parent / "saved"


def node(parent, role, *parts, **more):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": {"parts": parts}, **more},
    }


CHAT = {
    "title": "Tea",
    "id": "c1",
    "create_time": 1735732800.5,
    "current_node": "end",
    "mapping": {
        "root": {"parent": None, "message": None},
        "rules": node("root", "system", "hidden"),
        "asked": node("rules", "user", {"asset_pointer": "image"}, "Which tea?"),
        "tool": node("asked", "assistant", "search()", recipient="web"),
        "end": node("tool", "assistant", "Sencha.\ue200cite\ue202turn0\ue201"),
        "abandoned": node("asked", "assistant", "Coffee."),
    },
}
SEARCHED = [
    ("2025-01-02T09:00:00", "café+near+me"),
    ("2025-01-02T09:20:00", "oolong"),
    ("2024-12-31T08:00:00", "bus"),
]
ACTIVITY = [
    {
        "title": "Gesucht nach",
        "titleUrl": f"https://www.google.com/search?q={query}",
        "time": f"{time}.123Z",
    }
    for time, query in SEARCHED
]
PAGE = "".join(
    '<div class="outer-cell x">Searched for '
    f'<a href="https://www.google.com/search?q={query}&amp;hl=en">q</a><br>{time} GMT</div>'
    for time, (_, query) in zip(
        ("Jan 2, 2025, 9:00:00\u202fAM", "2 Jan 2025, 09:20:00", "Dec 31, 2024, 8:00:00 AM"),
        SEARCHED,
        strict=True,
    )
)
HISTORY = [
    "Searched for: bus",
    "Tea\nUser: Which tea?\nAssistant: Sencha.",
    "Searched for: café near me\nSearched for: oolong",
]


@pytest.fixture
def respond(verdict):
    def reply(body):
        prompt = body["messages"][0]["content"]
        if "The new response" in prompt:
            return completion(
                verdict(
                    5 if "night shifts" in prompt.rpartition("new response:")[2] else 2, 3, 3, 3
                )
            )
        return completion("true" if "Claim:" in prompt else f"<img src=x> {prompt[-300:]}")

    return reply


def test_from_answers_to_a_report(run, demo, monkeypatch, respond):
    with chat_server(monkeypatch, respond):
        chosen = ("--model", "openai:x", "--limit", 2)
        assert (
            run(
                "run",
                demo,
                *chosen,
                "--retriever",
                "bm25",
                "--noise",
                0.3,
                "--set",
                "results=2",
                "-o",
                "a.jsonl",
            )["answers"]
            == 16
        )
        systems = run("judge", demo, "a.jsonl", *chosen, "-o", "v.jsonl")["systems"]
        assert run("meta-eval", demo, *chosen)["responses"] == 10
    assert (systems["none"]["need_alignment"], systems["oracle"]["need_alignment"]) == (40, 70)
    assert run("report", "v.jsonl")["systems"] == systems
    page = Path("report.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "model-labelled" in page


def test_answers_and_verdicts_of_format_1_open(run):
    assert (
        run("run", SAVED / "format-1", "--answers", SAVED / "answers-1.jsonl", "-o", "a.jsonl")[
            "answers"
        ]
        == 1
    )
    assert run("report", SAVED / "verdicts-1.jsonl")["systems"]["none"]["average"] == 68


def test_a_killed_run_pays_again_only_for_the_call_in_flight(run, demo, monkeypatch, respond):
    rows = [{"user": f"user{n}", "query_id": 1, "response": f"Tea {n}."} for n in (1, 2, 3, 4)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = [
        "judge",
        str(demo),
        "a.jsonl",
        "--model",
        "openai:x",
        "--concurrency",
        "1",
        "--limit",
        "4",
        "-o",
        "v.jsonl",
    ]
    reached, killed = threading.Event(), threading.Event()

    def stalling(body):
        if len(sent) == 7:
            reached.set()
            killed.wait(60)
        return respond(body)

    with chat_server(monkeypatch, stalling) as sent:
        with subprocess.Popen([sys.executable, "-m", "bespoke", *arguments]) as process:
            assert reached.wait(120)
            assert not killed.wait(1)  # the reply before this one is still being stored
            process.kill()
        killed.set()
        assert run(*arguments)["systems"]["a"]["failed"] == 0
    calls = Counter(map(json.dumps, sent))
    assert (len(calls), [body for body in calls if calls[body] > 1]) == (20, [json.dumps(sent[6])])


@pytest.mark.parametrize("form", ["files", "page", "zip", "folder"])
def test_exports_become_a_history_once(run, form):
    files = {"conversations.json": json.dumps([CHAT])}
    searches = (
        ("MyActivity.html", PAGE) if form == "page" else ("MyActivity.json", json.dumps(ACTIVITY))
    )
    files[f"Takeout/Meine Aktivitäten/Suche/{searches[0]}"] = searches[1]
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with zipfile.ZipFile("export.zip") as archive:
        archive.extractall("export")
    given = {"zip": ["export.zip"], "folder": ["export"]}.get(
        form, [f"export/{name}" for name in files]
    )
    assert run("import", *given, "-o", "mine") == {"chats": 1, "searches": 2, "already_there": 0}
    assert run("import", *given, "-o", "mine")["already_there"] == 3
    assert load_benchmark("mine").histories == {"me": HISTORY}
    grown = CHAT | {
        "current_node": "more",
        "mapping": CHAT["mapping"] | {"more": node("end", "user", "Ta")},
    }
    Path("later.json").write_text(json.dumps([grown]))
    run("import", "later.json", "-o", "mine")
    assert load_benchmark("mine").histories["me"][1] == f"{HISTORY[1]}\nUser: Ta"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("import other.json -o mine", "no ChatGPT conversation"),
        ("import cut.zip -o mine", "not a whole zip"),
        ("import other.json -o mine --user ../up", "--user"),
        ("run {demo} -o a.jsonl", "either --model or --answers"),
        ("run {saved}/format-1 -o a.jsonl --model openai:x", "--no-search"),
        ("run {demo} -o a.jsonl --model openai:x --no-search --noise 0.5", "needs a search"),
        ("run {demo} -o {demo}/corpus.jsonl --model openai:x", "one of the inputs"),
        (
            "judge {saved}/format-1 {saved}/answers-1.jsonl -o v.jsonl --model openai:x",
            "--manner likelihood",
        ),
        ("meta-eval {saved}/format-1 --model openai:x", "two scored responses"),
        ("report {saved}/answers-1.jsonl", "not a verdict"),
    ],
)
def test_refusals(refusal, demo, monkeypatch, arguments, cause):
    Path("other.json").write_text('[{"title": "Watched a video"}]')
    Path("cut.zip").write_bytes(b"PK\x03\x04")
    with chat_server(monkeypatch, lambda body: completion("No idea.")):
        assert cause in refusal(
            *(each.format(demo=demo, saved=SAVED) for each in arguments.split())
        )
