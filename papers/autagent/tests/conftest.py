import re

import pytest
from chat_server import chat_server, completion

from autagent.cli import app as autagent_app
from autagent.sets.music import write_example
from autagent.tagging import labelled_clips, train_tagger
from autagent.tools.toolbox import Kit
from icml26.miniature_whisper import write_miniature_whisper


@pytest.fixture
def app():
    return autagent_app


@pytest.fixture(autouse=True)
def _no_earlier_answers(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    write_example(folder := tmp_path_factory.mktemp("demo"))
    train_tagger(labelled_clips(folder / "labelled"), folder / "tagger", steps=200)
    write_miniature_whisper(folder / "whisper", most_tokens=448)
    return folder


@pytest.fixture
def kit(demo):
    return Kit(whisper=str(demo / "whisper"), tagger=str(demo / "tagger"))


@pytest.fixture
def copier(monkeypatch):
    """A served reasoner that repeats the first choice found in the evidence, or else says no."""

    def respond(body):
        content = body["messages"][-1]["content"]
        text = content if isinstance(content, str) else content[-1]["text"]
        evidence, _, rest = text.partition("Question:")
        found = [each for each in re.findall(r"^- (.+)", rest, re.M) if each in evidence]
        return completion(min(found, key=evidence.index, default="no"))

    with chat_server(monkeypatch, respond) as received:
        yield received
