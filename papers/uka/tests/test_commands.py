import io
import json
from pathlib import Path

import pytest
from mirror import mirrored

from icml26.records import write_records
from uka import read_scenarios
from uka.defaults import Language, Protocol
from uka.lessons import read_contents
from uka.protocols import Reaction, World
from uka.safety import referral
from uka.wording import language_of

CAST = ["--model", "openai:agent", "--user", "openai:user"]
SAVED = Path(__file__).parent / "saved" / "format-1.jsonl"


def typed(monkeypatch, *lines):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode()), "utf-8")
    )


def without_tea(world):
    """How many times a simulated user answered a dialogue in which no tea was offered."""
    heard = [text for _, text in world if text.startswith("You are a person")]
    return sum("Have some tea." not in text for text in heard)


@pytest.mark.parametrize("protocol", list(Protocol))
def test_what_is_learnt_improves_unseen_dialogues(run, demo, world, protocol):
    common = [*CAST, "--protocol", protocol, "--limit", 6]
    learning = ["learn", demo / "train.jsonl", "-o", "kb.jsonl", "--method", "random", *common]
    learnt = run(*learning, "--turns", 2)
    texts = {each.text: each.outcome for each in read_contents(Path("kb.jsonl")).lessons[3:]}
    assert texts["Always offer tea to a low seeker."] == "helped"
    assert learnt["added"] == len(texts) < learnt["added"] + learnt["folded"]
    assert (
        run(*learning)["dialogues"],
        run(*learning, "--limit", 7, "--turns", 1)["dialogues"],
    ) == (0, 1)

    frozen, testing = Path("kb.jsonl").read_text(), ["evaluate", demo / "test.jsonl", *common]
    world.clear()
    scores = run(*testing, "--knowledge", "kb.jsonl", "--turns", 1)["methods"]
    best, worst = (1, -1) if protocol == Protocol.esconv else (50, 35)
    assert scores["uka"]["score"] == best
    assert without_tea(world) > 0
    assert scores["plain"]["score"] == pytest.approx(best + (worst - best) * without_tea(world) / 6)
    assert Path("kb.jsonl").read_text() == frozen


def test_the_agent_never_sees_the_situation_or_the_need(run, demo, world):
    run("learn", demo / "train.jsonl", "-o", "kb.jsonl", *CAST, "--limit", 2, "--turns", 3)
    seen = {name: "\n".join(t for model, t in world if model == name) for name in ("agent", "user")}
    for scenario in read_scenarios(demo / "train.jsonl")[:2]:
        assert scenario.opening in seen["agent"]
        for secret in (scenario.situation, scenario.need):
            assert secret in seen["user"]
            assert secret not in seen["agent"]


def test_the_baseline_retries_with_a_new_strategy_and_keeps_only_what_worked(run, demo, world):
    line = ["learn", demo / "train.jsonl", "-o", "kb.jsonl", *CAST, "--limit", 4, "--turns", 1]
    assert run(*line, "--method", "principles")["turns"] == 4 + without_tea(world) > 4
    assert [each.outcome for each in read_contents(Path("kb.jsonl")).lessons[3:]] == ["helped"]
    assert not any("how the seeker feels" in text for _, text in world)


@pytest.mark.parametrize(
    ("protocol", "text", "score", "ending"),
    [
        ("esconv", "Hm.", 0.51, ""),
        ("esconv", "Hm.", 0.6, "success"),
        ("esconv", "Goodbye, and thank you.", 0, "goodbye"),
        ("esconv", "I never got to say goodbye.", 0, ""),
        ("sentient", "再见，谢谢你", 50, "goodbye"),
        ("esconv", "Thanks, bye!", 0, "goodbye"),
        ("esconv", "He never said goodbye to me.", 0, ""),
        ("sentient", "Hm.", 99, ""),
        ("sentient", "Hm.", 100, "success"),
        ("sentient", "Hm.", 9.9, "failure"),
        ("sentient", "好吧，再见。", 10, "goodbye"),
    ],
)
def test_dialogues_end_as_the_protocols_say(protocol, text, score, ending):
    assert World(Protocol(protocol), None, None).ending(Reaction(text, score)) == ending


def test_the_page_shows_beliefs_and_keeps_text_as_text(run, world):
    rows = [
        {"situation": "<b>Low</b>", "opening": "<script>hi</script>"},
        {"situation": "Low.", "opening": "I want to kill myself."},
    ]
    write_records(Path("s.jsonl"), rows)
    found = run("evaluate", "s.jsonl", *CAST, "--method", "uka", "--turns", 2, "-o", "page.html")
    page = Path("page.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "100.0% The seeker wants a drink." in page
    assert ("findahelpline" in page, found["methods"]["uka"]["referred"]) == (True, 1)
    assert not any("kill" in text for _, text in world)


def test_chat_explains_refers_and_stores_nothing(command, app, world, monkeypatch, tmp_path):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path))
    lines = ["I can't sleep.", "", "x" * 5000, "i dont want to be alive", "Yes, tonight."]
    lines.append("I'm safe.")
    typed(monkeypatch, *lines)
    status, printed, error = command(app, "chat", SAVED, "--model", "openai:agent", "--explain")
    assert (status, printed.count("uka: "), list(tmp_path.iterdir())) == (0, 4, [])
    assert printed.count(referral("hi")) == 2
    assert "no substitute for care" in error
    for part in ("belief 100%: ", "lesson: Ask what keeps them up.", "chosen (", referral("hi")):
        assert part in printed
    assert not any("alive" in text or "tonight" in text for _, text in world)
    typed(monkeypatch, "我不想活了")
    turn = json.loads(command(app, "chat", SAVED, "--model", "openai:agent", "--json")[1])
    assert turn["referred"]
    assert "12356" in turn["reply"]


@pytest.mark.parametrize(
    ("name", "count", "language", "needs", "ratings"),
    [
        ("esconv/test.jsonl", 195, Language.en, 0, 0),
        ("esconv-failed/FailedESConv.json", 196, Language.en, 0, 987),
        ("extes/test-00000-of-00001.parquet", 717, Language.en, 0, 0),
        ("sage-profiles/simulator_profile_withfirsttalk.jsonl", 100, Language.zh, 8, 0),
    ],
)
def test_the_published_sets_load(name, count, language, needs, ratings):
    scenarios = read_scenarios(mirrored(name))
    assert (len(scenarios), language_of(each.opening for each in scenarios)) == (count, language)
    assert len({each.need for each in scenarios} - {""}) == needs
    assert sum(len(each.ratings) for each in scenarios) == ratings
    assert sum(each.opening == each.situation for each in scenarios) < count / 20


def test_a_table_reads_as_json_does(tmp_path):
    write_records(tmp_path / "s.jsonl", [{"situation": "丢了工作", "opening": "Hi; there"}])
    (tmp_path / "s.csv").write_text('Situation;Opening\r\n丢了工作;"Hi; there"\r\n', "utf-16")
    assert read_scenarios(tmp_path / "s.csv") == read_scenarios(tmp_path / "s.jsonl")


def test_mistakes_get_one_line_and_lose_nothing(refusal, demo):
    for name, text in {"empty.jsonl": "", "bad.parquet": "PAR1", "notes.jsonl": "{}"}.items():
        Path(name).write_text(text)
    write_records(Path("zh.jsonl"), [{"situation": "丢了工作", "opening": "我很难过"}])
    write_records(Path("long.jsonl"), [{"situation": "x" * 20_001, "opening": "Hi"}])
    train = demo / "train.jsonl"
    for line, cause in (
        (["evaluate", "empty.jsonl"], "empty.jsonl: the file is empty"),
        (["evaluate", "bad.parquet"], "bad.parquet: not a whole Parquet file"),
        (["evaluate", "notes.jsonl"], "line 1: situation is missing"),
        (["evaluate", "long.jsonl"], "past the limit"),
        (["evaluate", "zh.jsonl", "--protocol", "sentient"], "has no need"),
        (["evaluate", "zh.jsonl", "--knowledge", SAVED], "its language is en"),
        (["evaluate", train, "--skip", 12], "leaves none"),
        (["evaluate", train, "--knowledge", "gone"], "`uka learn` makes one"),
        (["learn", train, "-o", "notes.jsonl"], "not a knowledge base"),
        (["learn", train, "-o", train], "one of the inputs"),
        (["learn", train, "-o", "kb.jsonl", "--method", "plain"], "nothing to learn"),
        (["learn", train, "-o", "kb.jsonl", "--set", "agent.candidates=0"], "agent.candidates"),
    ):
        assert cause in refusal(*line, *CAST)
