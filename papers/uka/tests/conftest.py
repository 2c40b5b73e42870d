import re
import zlib

import numpy as np
import pytest
from chat_server import chat_server, completion

from uka.cli import app as uka_app
from uka.example import write_example


@pytest.fixture
def app():
    return uka_app


@pytest.fixture(autouse=True)
def _no_earlier_replies(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    write_example(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.fixture(scope="session")
def embed():
    """A bag of words, whose cosines can be worked out by hand."""

    def embed(texts):
        vectors = np.zeros((len(texts), 4096))
        for row, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()) or ["nothing"]:
                row[zlib.crc32(word.encode()) % len(row)] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return embed


@pytest.fixture
def world(monkeypatch):
    """A server with no log-probabilities, whose users want tea. Its agent offers it one time in
    three, and always once a lesson says so. Yields the prompts, as (model, text)."""
    asked = []

    def reply(text, seed):
        last = [*re.findall(r"^Supporter: (.*)", text, re.M), ""]
        pleased = "tea" in last[max(0, len(last) - 2)]
        if text.startswith("You are a kind supporter"):
            if "offer tea" in text:
                return "Have some tea."
            # By the request's seed, not by a count: requests arrive in any order.
            return ("Cheer up.", "Never mind.", "Have some tea.")[seed % 3]
        for cue, answer in {
            "problem is solved": "Answer: solved" if pleased else "It is worse.",
            "How well does": "perfectly" if pleased else "badly",
            "feel better or worse": "better" if "said: Lovely" in text else "worse",
            "You are a person": "Lovely, thanks." if pleased else "That is no use.",
            "You are the seeker": "I see.",
            "Give a different one": "The seeker wants company.",
            "how the seeker feels": "The seeker wants a drink.",
            "Sum up": "The seeker is low.",
            "This reply helped": "Always offer tea to a low seeker.",
            "This reply did not help": "Avoid empty phrases.",
            "a different strategy": "The supporter should offer tea.",
        }.items():
            if cue in text:
                return answer
        return "?"

    def respond(body):
        text = "\n".join(each["content"] for each in body["messages"])
        asked.append((body["model"], text))
        return completion(reply(text, body.get("seed")))

    with chat_server(monkeypatch, respond):
        yield asked
