import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from processes import on_two_processes

from autagent import Clip
from autagent.policy import AUDIO_FEATURES, Policy
from autagent.tagging import load_tagger
from icml26.audio import Sound
from icml26.records import write_records

SAVED = Path(__file__).parent / "saved"
OWN_TOOL = '''
from autagent import tool

@tool
def length(clip):
    """How long it is."""
    return f"It lasts {clip.seconds:.0f} seconds."
'''


@pytest.fixture
def models(kit):
    return ["--whisper", kit.whisper, "--tagger", kit.tagger]


@pytest.fixture
def questions(demo, tmp_path):
    """Only the user's own tool can answer the first kind, and only `loudness` the second."""
    (tmp_path / "mine.py").write_text(OWN_TOOL)
    kinds = {"How long is it?": "lasts 7", "What does the volume do?": "The volume"}
    rows = [
        {"audio": str(path), "question": text, "choices": [answer, "else"], "answer": answer}
        for path in sorted(demo.glob("audio/test-*"))
        for text, answer in kinds.items()
    ]
    write_records(tmp_path / "q.jsonl", rows)
    return tmp_path / "q.jsonl"


@pytest.fixture
def training(questions, models):
    only = [part for name in ("key", "loudness", "length") for part in ("--only", name)]
    options = ["--tools", "mine.py", "--cost", 0.1, "--steps", 60, *only, *models]
    return ["train", questions, "--reasoner", "openai:x", *options, "-o"]


def test_a_policy_is_trained_moved_asked_and_evaluated(run, refusal, training, demo, copier):
    trained = run(*training, "first")
    assert (trained["accuracy"], trained["unaided"], trained["calls"]) == (100, 0, 1)
    assert run(*training, "second")["asked"] == 0
    shutil.move("first", "moved")
    own = ["--policy", "moved", "--tools", "mine.py"]
    asking = ["ask", demo / "audio/train-0.flac", "How long is it?", "--choices", "lasts 7", "else"]
    answer = run(*asking, *own)
    assert (answer["answer"], answer["tools"]) == ("lasts 7", ["length"])
    assert answer["evidence"]["length"]["text"] == "It lasts 7 seconds."
    assert "no tool called length" in refusal(*asking, "--policy", "moved")

    expected = {"policy": (100, 1), "none": (0, 0), "all": (100, 3), "length": (50, 1)}
    strategies = [part for name in expected for part in ("--strategy", name)]
    scores = run("evaluate", "q.jsonl", *own, *strategies, "-o", "out.json")["strategies"]
    assert {name: (s["accuracy"], s["calls"]) for name, s in scores.items()} == expected
    rows = json.loads(Path("out.json").read_text())
    assert {row["choices"].index(row["answer"]) for row in rows} == {0, 1}
    write_records(Path("half.jsonl"), rows[:3])
    half = run("evaluate", "q.jsonl", "--predictions", "half.jsonl")["strategies"]["predictions"]
    assert (half["accuracy"], half["unanswered"]) == (50, 3)


def test_two_processes_train_the_policy_that_one_does(run, training, copier):
    run(*training, "one")
    on_two_processes("autagent", *training, "two")
    weights = [safetensors.torch.load_file(f"{name}/model.safetensors") for name in ("one", "two")]
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)


def test_every_tool_reports_and_an_edited_one_is_run_again(run, demo, models, questions):
    line = ["tools", demo / "audio/test-0.flac", *models, "--tools", "mine.py"]
    found = run(*line)
    assert len(found) == 9
    assert all(each["text"] for each in found.values())
    Path("mine.py").write_text(OWN_TOOL.replace("It lasts", "About"))
    assert run(*line, "--only", "length") == {"length": {"text": "About 7 seconds.", "values": {}}}


@pytest.mark.parametrize("content", [b"", b"not sound", None], ids=["empty", "text", "cut off"])
def test_a_bad_sound_file_is_named(refusal, demo, models, content):
    whole = (demo / "audio/test-0.flac").read_bytes()
    Path("bad.flac").write_bytes(whole[: len(whole) // 2] if content is None else content)
    assert "bad.flac: " in refusal("tools", "bad.flac", *models)
    assert "bad.flac: " in refusal("ask", "bad.flac", "What?")


def test_mistakes_get_one_line_and_lose_nothing(refusal, demo, models, questions):
    clip, train = demo / "audio/test-0.flac", ["train", "q.jsonl", "--reasoner", "openai:x"]
    Path("bad.py").write_text("def (")
    write_records(Path("lost.jsonl"), [{"audio": "gone.wav", "question": "?", "answer": "x"}])
    for line, cause in (
        (["tools", clip, "--only", "mood"], "no tool called mood"),
        (["tools", clip, "--tools", "bad.py"], "bad.py: "),
        (["tools", clip, "--timeout", 0], "--timeout"),
        (["ask", clip, "What", "key?"], "quote the question"),
        (["ask", clip, "What?", "--choices", "a,b"], "two or more"),
        (["ask", clip, "What?"], "`autagent train` makes one"),
        ([*train, "-o", demo], "holds more than a model"),
        ([*train, "-o", "p", "--set", "group=1"], "--set group"),
        (["evaluate", "lost.jsonl", "--reasoner", "openai:x"], "gone.wav: no such file"),
        (["evaluate", "q.jsonl", "-o", "q.jsonl"], "one of the inputs"),
        (["example", demo], "not an empty folder"),
        (["train-tagger", demo / "audio", "-o", "t"], "two or more labels"),
    ):
        assert cause in refusal(*line)


def test_a_policy_and_its_tagger_of_format_1_still_open():
    policy = Policy.load(SAVED / "format-1")
    assert policy.choose(torch.eye(AUDIO_FEATURES + 2)[-2:]) == [("tempo",), ()]
    hiss = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    assert load_tagger(policy.design.kit.tagger).overall(Clip(Sound(hiss, 16_000))) == ["hiss"]
