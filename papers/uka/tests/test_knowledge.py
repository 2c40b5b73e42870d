import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from icml26.errors import UserError
from uka import KnowledgeBase, Lesson
from uka.defaults import Language
from uka.knowledge import seeded
from uka.lessons import HARMED, HELPED, read_contents

SAVED = Path(__file__).parent / "saved" / "format-1.jsonl"
WALK = "Suggest a short walk outside, because moving lifts the mood."
KILLED = """
import os, sys, numpy, pathlib
from uka.knowledge import KnowledgeBase, seeded, Language, Lesson
def embed(texts):
    return numpy.eye(len(texts))
base = KnowledgeBase(seeded(Language.en), embed, pathlib.Path(sys.argv[1]))
base.add(Lesson("a", "first"))
os.fsync = lambda _: os._exit(9)
base.add(Lesson("b", "second"))
"""


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(SAVED, tmp_path / "kb.jsonl"))


def test_format_1_opens_whole_and_keeps_what_people_added(path, embed):
    contents = read_contents(path)
    assert (contents.language, contents.learnt) == (Language.en, ["bf8e0bbdc3"])
    assert contents.lessons[0] == Lesson(
        "The seeker cannot sleep.", "Ask what keeps them up.", HELPED, 2
    )
    KnowledgeBase(contents, embed, path).add(Lesson("Low.", WALK))
    before, after = ([*map(json.loads, each.read_text().splitlines())] for each in (SAVED, path))
    assert after[:-1] == before


def test_near_duplicates_fold_but_warnings_and_other_situations_do_not(tmp_path):
    base = KnowledgeBase.open(tmp_path / "kb.jsonl", device="cpu", create=Language.en)
    additions = [
        base.add(Lesson(*each))
        for each in (
            ("The seeker feels low.", WALK, HELPED),
            ("The seeker is feeling low.", WALK.replace("short", "brief"), HELPED),
            ("The seeker feels low.", f"Never {WALK.lower()}", HARMED),
            ("Their landlord raised the rent.", WALK, HELPED),
        )
    ]
    assert [each.folded for each in additions] == [False, True, False, False]
    assert additions[0].novelty > 0.5 > additions[2].novelty
    assert [each.count for each in read_contents(base.path).lessons[3:]] == [2, 1, 1]
    assert base.nearest("My rent has gone up.", 1)[0][0].anchor == "Their landlord raised the rent."


def test_a_kill_while_writing_loses_no_earlier_lesson(tmp_path, embed):
    done = subprocess.run([sys.executable, "-c", KILLED, path := tmp_path / "kb.jsonl"])
    assert (done.returncode, read_contents(path).lessons[-1].text) == (9, "first")
    assert not KnowledgeBase(seeded(Language.en), embed, path).add(Lesson("c", "third")).folded


def test_learners_at_once_lose_none_of_each_others_lessons(path, embed):
    def learn(name):
        base = KnowledgeBase(read_contents(path), embed, path)
        for number in range(10):
            base.add(Lesson("Low.", f"{name}{number}"))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(learn, "abc"))
    assert len(read_contents(path).lessons) == 2 + 30


def test_lessons_are_listed_searched_merged_and_removed(run, refusal, path):
    heading = '{"kind": "uka-knowledge", "format": 1}\n'
    Path("other.jsonl").write_text(
        heading + json.dumps({"Anchor": "Low.", "Lesson": WALK}), "utf-16"
    )
    assert run("knowledge", "merge", path, "other.jsonl") == {"added": 1, "folded": 0, "lessons": 3}
    merged = path.read_text()
    assert run("knowledge", "merge", path, "other.jsonl", SAVED)["added"] == 0
    assert path.read_text() == merged
    (found,) = run("knowledge", "search", path, "I lie awake", "all night", "--top", 1)
    assert found["lesson"] == "Ask what keeps them up."
    assert "has no lesson nope" in refusal("knowledge", "remove", path, found["id"], "nope")
    assert run("knowledge", "remove", path, found["id"])[0]["lesson"] == found["lesson"]
    assert [each["lesson"] for each in run("knowledge", "list", path)] == [
        "Do not take sides.",
        WALK,
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "upgrade uka"),
        ("uka-knowledge", "other", "not a knowledge base"),
        ('"en"', '"fr"', "not fr"),
        ('"Do not take sides."', '" "', "line 3: the anchor or the lesson is blank"),
        ('"count": 2', '"count": -1', "line 2: count"),
        ('"checked by": "Ann"}', '"checked', "line 3: starts invalid JSON"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(path, embed, old, new, cause):
    base = KnowledgeBase(read_contents(path), embed, path)
    path.write_text(damaged := path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"kb.jsonl.*{cause}"):
        base.add(Lesson("Low.", WALK))
    assert path.read_text() == damaged
