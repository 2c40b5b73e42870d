"""The tool commands, as a user runs them."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from chat_server import chat_server, completion
from processes import on_two_processes
from safetensors.numpy import load_file

from meteora import Index
from meteora.cli import app
from meteora.tuned import find_generator

HOSTILE = "<script>alert(1)</script> \x1b[2J"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Run in an empty folder, and return the JSON of a command that must succeed."""
    monkeypatch.chdir(tmp_path)

    def succeed(*arguments):
        status, printed, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(printed)

    return succeed


@pytest.fixture
def lease(run, clauses):
    text = "\n\n".join(clauses).replace("a dog", f"a dog {HOSTILE}")
    Path("docs").mkdir()
    Path("docs/lease.md").write_text(text)
    Path("docs/notes.jsonl").write_text('{"id": 1, "text": "Cats purr."}\n{"id": 2, "text": "Hi."}')
    run("index", "docs", "-o", "index", "--chunk-words", "16")
    return text


@pytest.fixture
def questions(run, clauses):
    """Four leases with their clauses in different orders, and a question on each clause."""
    tests = []
    for turn in range(4):
        text = "\n".join(clauses[turn:] + clauses[:turn])
        Path(f"{turn}.txt").write_text(text)
        for clause in clauses[turn : turn + 3]:
            span = [text.index(clause) + 12, text.index(clause) + 40]
            snippets = [{"file_path": f"{turn}.txt", "span": span}]
            tests.append({"query": f"{clause[:45]}?", "snippets": snippets, "answers": ["yes"]})
    Path("set.json").write_text(json.dumps({"tests": tests}))
    return "set.json"


def test_indexing_again_embeds_only_what_changed(run, lease):
    assert run("index", "docs", "-o", "index")["embedded"] == 0
    Path("docs/lease.md").write_text(f"\n\n{lease.replace('Wales', 'Cymru')}")
    Path("docs/notes.jsonl").write_text('{"id": 1, "text": "Cats purr."}')
    Path("new.txt").write_text("Keys are returned at noon.")
    summary = run("index", "docs", "new.txt", "-o", "index")
    assert [summary[key] for key in ("added", "changed", "removed", "embedded")] == [1, 1, 1, 2]
    run("index", "docs", "new.txt", "-o", "afresh", "--chunk-words", "16")
    updated, afresh = (Index.load(name).candidates() for name in ("index", "afresh"))
    assert updated.chunks == afresh.chunks
    assert updated.vectors == pytest.approx(afresh.vectors, abs=1e-5)
    assert run("index", "new.txt", "-o", "index")["documents"] == 3
    assert run("index", "new.txt", "-o", "index", "--prune")["documents"] == 1


def test_a_deleted_file_is_reported_until_it_is_pruned(lease, command):
    Path("docs/lease.md").unlink()
    status, _, warned = command(app, "index", "docs", "-o", "index")
    assert status == 0
    assert "1 file(s) that are gone" in warned
    assert "lease.md" in warned
    assert command(app, "index", "docs", "-o", "index", "--prune")[2] == ""
    assert "lease.md" not in Index.load("index").entries


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("index docs missing.txt -o index", "missing.txt: no such file"),
        ("index docs -o index --chunk-words 99", "need a new index"),
        ("index docs -o docs/lease.md", "not a meteora index"),
        ("index lease.md -o index", "already holds a 'lease.md'"),
        ("ask index why --in nothing", "no document has that name"),
        ("ask index why --html index", "must end in .html"),
        ("ask index why --model reproduced:legal", "no such model"),
        ("evaluate docs/lease.md", "lease.md: not valid JSON"),
        ("example docs", "not an empty folder"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, cause, lease, command):
    Path("lease.md").write_text("Another lease.")

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    status, printed, error = command(app, *arguments.split())
    assert (status, printed, error.count("\n")) == (1, "", 1)
    assert cause in error
    assert contents() == before


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.marked, self._kind = set(), {}, None
        self.feed(html[html.index("<main>") :])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._kind = dict(attributes)["class"] if tag == "mark" else None

    def handle_endtag(self, tag):
        self._kind = None

    def handle_data(self, data):
        self.marked[self._kind] = self.marked.get(self._kind, "") + data


def test_ask_gives_spans_reasons_and_a_page_on_which_text_stays_text(run, lease, served, command):
    asking = ["ask", "index", f"Dogs? {HOSTILE}", "--model", "openai:test", "--in", "*.md"]
    found = run(*asking, "--html", "audit.html")
    best, *others = found["evidence"]
    assert found["answer"] == "Yes"
    assert (best["step"], best["place"]) == ("pairing", "line 7")
    assert best["rationales"] == ["[Pets] Whether a dog or a cat may live here."]
    assert [item["step"] for item in others] == ["expansion"] * 2
    assert all(lease[item["start"] : item["end"]] == item["text"] for item in found["evidence"])

    html = Path("audit.html").read_text()
    assert "<script" not in html
    assert Page(html).marked["chosen"] == best["text"]

    requests = len(served)
    printed = command(app, *asking)[1]
    assert len(served) == requests  # every reply was cached
    assert f"[1] lease.md, line 7, characters {best['start']}–{best['end']}" in printed
    assert "next to [1], chosen for rationale 1" in printed
    assert "\x1b" not in printed


def test_ask_takes_a_badly_encoded_question_and_leaves_out_the_thinking(run, lease, monkeypatch):
    def respond(body):
        wants_rationale = "search strateg" in body["messages"][0]["content"]
        return completion("1. [Pets] A dog." if wants_rationale else "<think>Hm.</think> Yes")

    options = ["--model", "openai:test", "--verifier", "none", "--html", "audit.html"]
    with chat_server(monkeypatch, respond):
        found = run("ask", "index", "Dogs in the caf\udce9?", *options)
    assert (found["question"], found["answer"]) == ("Dogs in the caf\ufffd?", "Yes")


def test_evaluate_scores_a_generator_that_knows_one_clause(run, questions, served):
    options = ["--model", "openai:test", "--chunk-words", "15", "--no-expand", "--rationales", "1"]
    report = run("evaluate", questions, *options, "--poison", "--answers")
    methods = {row["method"]: row for row in report["retrieval"]}
    assert methods["meteora"]["recall"] == pytest.approx(3 / 12)
    assert methods["bm25"]["recall"] > 0.7
    assert len({round(row["chunks"], 9) for row in methods.values()}) == 1
    assert {row["accuracy"] for row in report["answers"]} == {1}
    assert len(report["poisoning"]) == 9


def test_a_tuned_model_is_saved_and_used(run, questions, miniature, command):
    small = ["--chunk-words", "15", "--limit", "6"]
    tuning = ["tune", questions, "--model", miniature, *small, "--learning-rate", "0.02"]
    summary = run(*tuning, "--rationales", "16", "--validation", "0", "-o", "tuned")
    assert summary["epochs"][-1]["training_loss"] < summary["epochs"][0]["training_loss"]

    run("index", "0.txt", "-o", "index")
    asking = ["ask", "index", "Rent?", "--rationales", "2", "--no-answer", "--model"]
    assert run(*asking, "tuned")["rationales"] != run(*asking, miniature)["rationales"]
    scoring = ["evaluate", questions, "--model", "tuned", "--rationales", "1", "--verifier", "none"]
    _, printed, warned = command(app, *scoring)
    assert "tuned on 2 of these documents" in warned
    assert "unseen" in printed
    assert "holds more than a model" in command(app, *tuning, "-o", "0.txt")[2]


def test_the_documents_that_chose_the_epoch_count_as_seen(run, questions, miniature):
    tuning = ["tune", questions, "--model", miniature, "--chunk-words", "15", "--limit", "6"]
    run(*tuning, "--rationales", "16", "--epochs", "1", "--validation", "0.5", "-o", "tuned")
    assert len(find_generator("tuned").documents) == 2


def test_tuning_runs_in_two_processes(run, questions, miniature):
    tuning = ["tune", questions, "--model", miniature, "--chunk-words", "15", "--limit", "3"]
    options = ["--rationales", "16", "--epochs", "2", "--device", "cpu", "-o", "tuned", "--json"]
    printed = on_two_processes("meteora", *tuning, *options)
    assert len(json.loads(printed)["epochs"]) == 2  # one report, from the first process
    weights = load_file("tuned/adapter/adapter_model.safetensors")
    assert all(value.any() for name, value in weights.items() if "lora_B" in name)
