"""The client against a scripted server: what it sends, and each fault that servers have."""

import base64
import math
import sqlite3

import numpy as np
import pytest
from chat_server import chat_server, completion, failure

from icml26.errors import UserError
from icml26.llm import Message, NoLogProbabilities, Reply, Sampling, load_model

pytest.importorskip("openai")


def echo(body):
    return completion(body["messages"][-1]["content"].upper())


def served(cache=False, **options):
    return load_model("openai:toy", cache=cache, **options)


def test_replies_keep_their_order_and_are_asked_for_once(monkeypatch, tmp_path):
    prompts = [f"word {number % 30}" for number in range(40)]
    with chat_server(monkeypatch, echo) as received:
        for _ in range(2):
            replies = served(tmp_path / "replies").generate(prompts)
            assert replies == [Reply(prompt.upper(), "stop") for prompt in prompts]
        assert len(received) == 30
        served(tmp_path / "replies").generate(prompts[:1], Sampling(max_tokens=5))
        load_model("openai:other", cache=tmp_path / "replies").generate(prompts[:1])
        assert len(received) == 32


def test_a_replys_likelihood_is_read_from_the_end_of_the_echoed_prompt(monkeypatch):
    def echoing(body):
        status, reply = completion("x")
        tokens = {"Say": -9.0, "Me:": -7.0, " so": -1.0, " sad": -2.0}
        listed = [{"1": {"logprob": value, "decoded_token": t}} for t, value in tokens.items()]
        return status, {**reply, "prompt_logprobs": [None, *listed]}

    with chat_server(monkeypatch, echoing) as received:
        assert served().likelihood(["Say"], [[" so sad"]], "Me:")[0] == [-1.5]
    assert received[0]["messages"][-1] == {"role": "assistant", "content": "Me: so sad"}


@pytest.mark.parametrize("respond", [echo, lambda body: failure(400, "no logprobs here")])
def test_a_server_without_log_probabilities_says_so(monkeypatch, respond):
    with chat_server(monkeypatch, respond):
        with pytest.raises(NoLogProbabilities):
            served().likelihood(["Say"], [["so"]])
        with pytest.raises(NoLogProbabilities):
            served().score_options(["Say"], ["yes", "no"])


def test_a_repeated_prompt_is_sampled_afresh_without_relying_on_n(monkeypatch):
    with chat_server(monkeypatch, echo) as received:
        served().generate(["a"] * 3, Sampling(temperature=0.7))
    assert len({body["seed"] for body in received}) == 3
    assert all("n" not in body and body["top_p"] == 1 for body in received)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (completion("half a", "length"), Reply("half a", "length")),
        (completion(None, "length"), Reply("", "length")),
        (completion(None), Reply("", "refused")),
        (completion("some", "content_filter"), Reply("some", "refused")),
        (completion("some", "abort"), Reply("some", "refused")),
        (failure(400, code="content_policy_violation"), Reply("", "refused")),
        (completion([{"type": "text", "text": "parts"}]), Reply("parts", "stop")),
        (completion("whole", None), Reply("whole", "stop")),
        (completion("one|two", "length"), Reply("one", "stop")),
    ],
)
def test_cut_off_and_refused_replies_are_marked(monkeypatch, response, expected):
    with chat_server(monkeypatch, lambda body: response):
        assert served().generate(["a"], Sampling(stop=["|"])) == [expected]


@pytest.mark.parametrize("said", ["The dog barks", "barks"])
def test_a_reply_goes_on_from_its_prefill(monkeypatch, said):
    with chat_server(monkeypatch, lambda body: completion(said)) as received:
        assert served().generate(["a"], prefill="The dog")[0].text == " barks"
    assert received[0]["messages"][-1]["content"].endswith("The dog")


def test_audio_is_sent_and_tells_requests_apart(monkeypatch):
    with chat_server(monkeypatch, lambda body: completion("ok")) as received:
        served(batch_size=1).generate([[Message("user", "What?", wav)] for wav in (b"1", b"2")])
    parts = [body["messages"][0]["content"][0]["input_audio"] for body in received]
    assert [base64.b64decode(part["data"]) for part in parts] == [b"1", b"2"]


def test_a_refusal_is_asked_again(monkeypatch, tmp_path):
    script = iter([completion(None), completion("<think>Hm.</think> Yes")])
    with chat_server(monkeypatch, lambda body: next(script)):
        answers = [served(tmp_path / "replies").generate(["a"])[0].answer for _ in range(3)]
    assert answers == ["", "Yes", "Yes"]


def test_passing_faults_are_retried(monkeypatch):
    script = iter([failure(503), failure(429), completion("ok")])
    with chat_server(monkeypatch, lambda body: next(script)):
        assert served().generate(["a"])[0].text == "ok"


def test_a_reasoning_model_gets_the_settings_that_it_takes(monkeypatch, capsys):
    def respond(body):
        refused = sorted({"max_tokens", "temperature"} & body.keys())
        if refused:
            return failure(400, param=refused[0], code="unsupported_parameter")
        return completion(str(body["max_completion_tokens"]))

    with chat_server(monkeypatch, respond):
        assert served().generate(["a"], Sampling(max_tokens=9))[0].text == "9"
    assert "does not take temperature" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("response", "cause", "attempts"),
    [
        (failure(429, type="insufficient_quota"), "quota is spent", 5),
        (failure(401, "bad key sk-123"), "check OPENAI_API_KEY$", 1),
        (failure(404, "no such model"), "HTTP 404: no such model", 1),
        (failure(400, "too long", param="max_tokens"), "HTTP 400: too long", 1),
        (failure(500), "HTTP 500", 5),
        ((200, b"<html>"), "not a chat completion", 1),
        ((200, {"choices": []}), "not a chat completion", 1),
    ],
)
def test_a_lasting_fault_stops_the_run_and_keeps_what_came(
    monkeypatch, tmp_path, response, cause, attempts
):
    def respond(body):
        return response if body["messages"][0]["content"] == "b" else echo(body)

    with chat_server(monkeypatch, respond) as received:
        with pytest.raises(UserError, match=cause):
            served(tmp_path / "replies", batch_size=1).generate(["a", "b", "c"])
        assert served(tmp_path / "replies").generate(["a"])[0].text == "A"
        assert len(received) == 1 + attempts


def test_a_server_that_has_gone_is_named(monkeypatch):
    monkeypatch.setattr("icml26.llm.server.RETRIES", 0)
    with chat_server(monkeypatch, echo):
        model = served()
    with pytest.raises(UserError, match=r"127\.0\.0\.1.*no answer"):
        model.generate(["a"])


def test_options_are_scored_from_the_likeliest_first_tokens(monkeypatch):
    shown = {"Yes": 0.5, " yes": 0.1, "No": 0.2, "B": 0.15, "A": 0.05}
    likeliest = {token: math.log(share) for token, share in shown.items()}
    with chat_server(monkeypatch, lambda body: completion("", likeliest=likeliest)) as received:
        plain = served().score_options(["?"], ["Yes", "No", "Maybe"])
        lettered = served().score_options(["?"], ["the cat", "the dog"])
    np.testing.assert_allclose(np.exp(plain), [np.array([0.6, 0.2, 0.05]) / 0.85])
    np.testing.assert_allclose(np.exp(lettered), [[0.25, 0.75]])
    assert "B. the dog" in received[1]["messages"][0]["content"]


def test_a_server_without_log_probabilities_cannot_score(monkeypatch):
    with chat_server(monkeypatch, echo), pytest.raises(UserError, match="no log-probabilities"):
        served().score_options(["?"], ["Yes", "No"])


def test_no_server_and_no_key_is_said_at_once(monkeypatch):
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(UserError, match="set OPENAI_API_KEY"):
        served()


def test_a_damaged_or_newer_cache_is_named_and_left_alone(monkeypatch, tmp_path):
    (tmp_path / "damaged").write_text("not a database " * 20)
    sqlite3.connect(tmp_path / "newer").execute("PRAGMA user_version = 2").connection.close()
    with chat_server(monkeypatch, echo):
        for name, cause in (("damaged", "cannot be used"), ("newer", "format 2")):
            before = (tmp_path / name).read_bytes()
            with pytest.raises(UserError, match=f"{name}.*{cause}"):
                served(tmp_path / name).generate(["a"])
            assert (tmp_path / name).read_bytes() == before
