"""The objectives, and the loop around them."""

import json
import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from chat_server import chat_server, completion

from dualreform import Recipe, Rewriter, Turn, defaults, read_logs, starter_logs, train
from dualreform.candidates import CandidateSettings, make_candidates, sample_rewrites
from dualreform.objectives import Pass, dpo, dpo_loss, sft
from dualreform.policy import Lora, Policy
from dualreform.rewriter import Style
from dualreform.rounds import Trainer
from icml26.launching import start_accelerator
from icml26.llm import load_model

KINDS = ("causal", "seq2seq")
QUICK = Recipe(
    style=Style(max_tokens=6),
    candidates=CandidateSettings(rewrites=6, expansions=2, answer_tokens=3),
    warm_up=Pass(rate=1e-4, epochs=1, batch=56),
)


def new_policy(name):
    torch.manual_seed(0)
    return Policy(name, None, Lora(), torch.device("cpu"))


def weights(folder):
    return (folder / "adapter" / "adapter_model.safetensors").read_bytes()


@pytest.fixture
def trained(miniatures, index, tmp_path):
    def trained(turns, name, kind="seq2seq", **options):
        models = {"base": miniatures[kind], "expander": miniatures["causal"], "device": "cpu"}
        train(turns, index, tmp_path / name, QUICK, warm_up=starter_logs(), **models, **options)
        return tmp_path / name

    return trained


def test_the_dpo_loss_is_that_of_its_formula():
    policy, reference = (
        torch.tensor([-1.0, -4.0, -3.0, -2.0]),
        torch.tensor([-2.0, -3.0, -3.0, -3.0]),
    )
    expected = (math.log(1 + math.exp(-0.5 * 2)) + math.log(1 + math.exp(0.5 * 1))) / 2
    assert dpo_loss(policy, reference, 0.5).item() == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_batched_log_probabilities_equal_the_librarys_own_loss(miniatures, kind):
    policy = new_policy(miniatures[kind])
    batch = [
        policy.example("What is the capital of France, please?", ["The capital city", "Paris"]),
        policy.example("And Peru?", ["Lima is where its government sits"]),
    ]

    def alone(prompt, reply):
        causal = kind == "causal"
        ids, labels = prompt + reply * causal, [-100] * len(prompt) * causal + reply
        loss = policy.model(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss
        return -loss.item() * len(reply)

    expected = [alone(each.prompt, reply) for each in batch for reply in each.replies]
    assert policy(batch).tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_sft_and_dpo_each_move_the_policy_their_way(miniatures, kind):
    policy, accelerator = new_policy(miniatures[kind]), start_accelerator("cpu")
    pair, steps = [policy.example("And Peru?", ["capital", "currency"])], Pass(rate=0.01, epochs=20)
    start = policy(pair).detach()
    sft(policy, [policy.example("And Peru?", ["currency"])], steps, accelerator, 0)
    taught = policy(pair).detach()
    assert taught[1] > start[1] + 0.3
    assert dpo(policy, pair, steps, 0.5, accelerator, 0) < math.log(2)
    change = policy(pair).detach() - taught
    assert change[0] > change[1] + 0.5


def test_flan_t5_learns_to_resolve_pronouns(tmp_path):
    logs = starter_logs()
    recipe = Recipe(warm_up=Pass(rate=2e-3, epochs=1))
    trainer = Trainer(defaults.REWRITER, recipe, start_accelerator("cpu"))
    trainer.warm_up(logs.turns, logs.rewrites, tmp_path / "model")
    rewriter = Rewriter.load(tmp_path / "model", "cpu")
    history = ["Who built the Eiffel Tower?", "Gustave Eiffel's company."]
    assert "Eiffel" in rewriter.rewrite("How tall is it?", history)


def test_gold_passages_never_reach_training(run, demo, miniatures, tmp_path, monkeypatch):
    """True labels, wrong labels and no labels give the same weights, and a leak would not."""
    chats = [json.loads(line) for line in (demo / "train.jsonl").read_text().splitlines()[:3]]

    def outcome(name, change):
        edited = [chat | {"messages": list(map(change, chat["messages"]))} for chat in chats]
        Path(f"{name}.json").write_text(json.dumps(edited))
        models = [
            "--base",
            miniatures["causal"],
            "--expander",
            miniatures["causal"],
            "--device",
            "cpu",
        ]
        sizes = [
            "style.max_tokens=6",
            "candidates.answer_tokens=3",
            "warm_up.batch=56",
            "warm_up.epochs=1",
            "rounds=2",
        ]
        settings = [word for size in sizes for word in ("--set", size)]
        run("train", f"{name}.json", "--corpus", demo, "-o", name, *models, *settings)
        return weights(tmp_path / name)

    true = outcome("true", lambda message: message)
    assert read_logs("true.json").qrels
    assert true == outcome("wrong", lambda message: message | {"relevant": ["PE-area"]})
    assert true == outcome("none", lambda message: message | {"relevant": None})
    monkeypatch.setattr(Trainer, "references", lambda *_: read_logs("true.json").qrels)
    assert true != outcome("leak", lambda message: message)


def test_only_later_rounds_refine_and_each_with_the_round_before(trained, logs, monkeypatch):
    refiners, refine = [], Rewriter.refine

    def spy(rewriter, turns):
        refiners.append(Path(rewriter.model.name).parent.name)
        return refine(rewriter, turns)

    monkeypatch.setattr(Rewriter, "refine", spy)
    trained(logs.turns[:8], "model")
    assert refiners == ["round-0", "round-1"]


def test_an_interrupted_run_resumes_to_the_same_weights(trained, logs, monkeypatch, tmp_path):
    whole, rounds, train_round = trained(logs.turns[:8], "whole"), [], Trainer.train_round

    def failing_once(trainer, *arguments):
        rounds.append(arguments[-1].name)
        if len(rounds) == 2:
            raise KeyboardInterrupt
        return train_round(trainer, *arguments)

    monkeypatch.setattr(Trainer, "train_round", failing_once)
    with pytest.raises(KeyboardInterrupt):
        trained(logs.turns[:8], "resumed")
    assert not (tmp_path / "resumed" / "config.json").exists()
    assert weights(trained(logs.turns[:8], "resumed")) == weights(whole)
    assert rounds == ["round-0", "round-1", "round-1", "resumed"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


def test_a_served_model_writes_twelve_rewrites_and_three_expansions(monkeypatch):
    def respond(body):
        guessing = body["messages"][0]["content"].startswith("Answer")
        return completion("Lima." if guessing else f"Peru's capital {body['seed']}?\nQ: more")

    with chat_server(monkeypatch, respond) as received:
        turn = Turn("t", "c", ("Where is Peru?", "In South America."), "Its capital?", "SECRET")
        generator, expander = (
            Rewriter.prompted("openai:x", Style()),
            load_model("openai:x", cache=False),
        )
        (candidates,) = make_candidates([turn], generator, expander, CandidateSettings())
    assert [text.endswith("? Lima.") for text in candidates] == [False] * 12 + [True] * 3
    assert {(body["temperature"], body["top_p"]) for body in received} == {(0.8, 0.8)}
    assert "Where is Peru?" in str(received[0])
    assert "SECRET" not in str(received)


@pytest.mark.parametrize(("fewest", "count", "retries"), [(4, 12, 12), (0, 1, 0)])
def test_only_a_turn_whose_rewrites_agree_is_sampled_hotter(monkeypatch, fewest, count, retries):
    def respond(body):
        sure = "Peru" in body["messages"][0]["content"] and body["temperature"] < 1
        return completion("The usual?" if sure else f"Another {body['seed']}?")

    with chat_server(monkeypatch, respond) as received:
        turns = [Turn(name, name, (), f"{name}?") for name in ("Chile", "Peru")]
        generator, settings = (
            Rewriter.prompted("openai:x", Style()),
            CandidateSettings(fewest=fewest),
        )
        varied, alike = sample_rewrites(turns, generator, settings, 0)
    assert (len(varied), len(alike), alike[0]) == (12, count, "The usual?")
    hot = [body for body in received if (body["temperature"], body["top_p"]) == (1.3, 0.95)]
    assert ["Peru" in str(body) for body in hot] == [True] * retries


def test_refinement_shows_the_response_after_its_question(monkeypatch):
    with chat_server(monkeypatch, lambda body: completion("")) as received:
        rewriter, turn = Rewriter.prompted("openai:x", Style()), Turn("t", "c", (), "Peru?", "Lima")
        assert rewriter.refine([turn]) == [""]
        assert rewriter.rewrite_turns([replace(turn, response="")]) == ["Peru?"]
    case = received[0]["messages"][0]["content"].split("\n\n")[-1].splitlines()
    assert (case[0], "(Lima)" in case[1]) == ("Q: Peru?", True)


def test_a_model_of_format_1_opens():
    rewriter = Rewriter.load(Path(__file__).parent / "saved" / "format-1", "cpu")
    assert "Eiffel" in rewriter.rewrite(
        "How tall is it?", ["Who built the Eiffel Tower?", "A firm."]
    )
