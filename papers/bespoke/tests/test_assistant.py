import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from chat_server import chat_server, completion
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from bespoke.benchmark import Query
from bespoke.defaults import ENCODER, Context, Expansion, Selection
from bespoke.history import Memory, Remembering
from bespoke.retrieval import Keywords, load_retriever, ndcg
from bespoke.search import LocalSearch, Result, Searxng, with_noise
from icml26.errors import UserError
from icml26.llm import load_model
from icml26.llm.cache import ReplyCache

QUERY = Query("ann", "1", "Which teas?", "a calming drink")
HISTORY = {
    "ann": ["I like green tea", "I cannot take caffeine", "my bike is red"],
    "bob": ["secret tea"],
}


@pytest.fixture
def remember(monkeypatch):
    """A memory whose model says "caffeine", and the prompts that the model gets."""
    with chat_server(monkeypatch, lambda body: completion("caffeine")) as sent:

        def make(**settings):
            return Memory(load_model("openai:x", cache=False), Keywords(), Remembering(**settings))

        yield make, lambda: [body["messages"][0]["content"] for body in sent]


@given(st.lists(st.integers(0, 3), min_size=2, max_size=15).filter(any), st.randoms())
def test_ndcg_is_scikit_learns(gains, rng):
    ranking = rng.sample(range(len(gains)), len(gains))
    assert ndcg(ranking, gains) == pytest.approx(ndcg_score([gains], [-np.argsort(ranking)], k=10))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 2, 1]),
        ({"selection": Selection.recent}, [2, 1, 0]),
        ({"expansion": Expansion.reasoning}, [1, 0, 2]),
        ({"expansion": Expansion.pseudo_history}, [1, 0, 2]),
    ],
)
def test_sessions_are_ranked(remember, settings, expected):
    assert remember[0](**settings).rank([QUERY], HISTORY) == [expected]


@pytest.mark.parametrize(
    ("kind", "told", "whole", "aware"),
    [
        (Context.none, "", None, None),
        (Context.oracle, QUERY.need, None, None),
        (Context.history, "\n\n".join(HISTORY["ann"]), None, None),
        (Context.selected_history, "I like green tea", None, None),
        (Context.profile, "caffeine", True, False),
        (Context.query_profile, "caffeine", True, True),
        (Context.selected_profile, "caffeine", False, False),
        (Context.selected_query_profile, "caffeine", False, True),
    ],
)
def test_each_variant_sees_what_it_should_and_no_more(remember, kind, told, whole, aware):
    make, prompts = remember
    assert make(sessions=1).contexts([QUERY], HISTORY, kind) == [told]
    assert [("bike" in p, QUERY.text in p) for p in prompts()] == [(whole, aware)] * (
        whole is not None
    )
    assert not any("secret" in prompt or QUERY.need in prompt for prompt in prompts())


def test_a_long_history_is_profiled_in_parts_and_shown_from_its_end(remember):
    make, prompts = remember
    history, memory = {"ann": [f"{n:03} {'x' * 90}" for n in range(6)]}, make(characters=200)
    assert memory.contexts([QUERY], history, Context.history) == [
        "\n\n".join(history["ann"])[-200:]
    ]
    assert memory.contexts([QUERY, replace(QUERY, user="new")], history, Context.profile) == [
        "caffeine",
        "",
    ]
    assert all(any(session in prompt for prompt in prompts()[:3]) for session in history["ann"])
    assert prompts()[3].count("caffeine") == 3


def test_embeddings_find_a_meaning_at_the_end_of_a_long_session():
    texts = ["The tax office is shut. " * 120 + "My puppy chews shoes.", "The dock is wet."]
    (scores,) = load_retriever(ENCODER, "cpu").scores(["training a young dog"], texts)
    assert scores[0] > scores[1]


def test_local_search_gives_only_matching_passages():
    search = LocalSearch([Result("a", "", "bikes " * 150 + "oolong teas"), Result("b", "", "rain")])
    assert search.find("Which tea?", 5) == [Result("a", "", "oolong teas")]
    assert search.find("the", 5) == []


def test_noise_replaces_its_share_with_other_queries_results():
    found = [[Result(f"{query} {n}", "", query) for n in range(10)] for query in "abc"]
    noisy = with_noise(found, 0.7, seed=0)
    assert [sum(r.text == query for r in own) for query, own in zip("abc", noisy, strict=True)] == [
        3
    ] * 3
    assert with_noise(found, 0, seed=0) == found
    with pytest.raises(UserError, match="too few"):
        with_noise(found[:1], 0.5, seed=0)


def test_searxng_is_asked_once_and_its_failures_are_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    page = {"results": [{"url": "u", "title": "Tea", "content": None}]}
    replies, paths = (
        iter([(200, page), (403, {}), (200, {"unresponsive_engines": [["x", "y"]]})]),
        [],
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            status, body = next(replies)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        search = Searxng(f"http://127.0.0.1:{server.server_port}/", ReplyCache(tmp_path / "cache"))
        assert search.find("a&b", 3) == search.find("a&b", 3) == [Result("u", "Tea", "")]
        for cause in ("search.formats", "engines failed"):
            with pytest.raises(UserError, match=cause):
                search.find("other", 3)
        server.shutdown()
    assert paths[0] == "/search?q=a%26b&format=json"
