import math
from dataclasses import replace

import pytest
import torch
from PIL import Image
from processes import on_two_processes

from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import Course
from icml26.llm import Sampling
from icml26.pinned import SMOLLM_135M
from robusttom import Item, Recipe
from robusttom.cues import _Located, ground, heat_map
from robusttom.defaults import Method
from robusttom.evaluation import Prediction, predict, summarise
from robusttom.grpo import Rollouts, objective
from robusttom.items import write_items
from robusttom.policy import as_chat
from robusttom.prompts import chosen, reward
from robusttom.storage import Saved, Source, save_policy
from robusttom.training import fine_tune
from robusttom.warm_start import WarmStart, untrained

COLOURS = ("red", "blue")
ITEMS = [
    Item(colour, f"It is {colour}. Ann naps here.", "Which?", COLOURS, at, colour, trace="well")
    for at, colour in enumerate(COLOURS)
]


def recipe(steps, rate=3e-3, batch=4, **rollouts):
    course = Course(steps=steps, rate=rate, batch=batch, weight_decay=0)
    return Recipe(course=course, rollouts=Rollouts(**rollouts), lora_rank=0, max_tokens=10)


def tiny(items=ITEMS):
    torch.manual_seed(0)
    return untrained(items * 2, WarmStart(width=32, layers=2))


def guessing(method, items=ITEMS):
    """It knows the form of a reply, and gets the second item wrong two times in three."""
    policy, form = tiny(items), Method.trace_sft if method.thinks else Method.sft
    fine_tune(policy, items, form, recipe(60))
    fine_tune(policy, [*items, *[replace(items[1], answer=0)] * 2], form, recipe(30, 1e-3, 16))
    return policy


def accuracy(policy, items, thinking):
    return summarise(predict(policy, items, thinking, 10))["accuracy"]


@pytest.fixture
def pictured(tmp_path):
    for colour in COLOURS:
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"{colour}.png")
    return [
        replace(item, story="", images=(tmp_path / f"{item.id}.png",) * (1 + at))
        for at, item in enumerate(ITEMS)
    ]


@pytest.mark.parametrize(
    ("reply", "thinking", "earned"),
    [
        ("<think>blue?</think> <answer>red</answer>", True, 2),
        ("<think>red</think><answer>B</answer>", True, 1),
        ("<answer>A. red</answer>", True, 1),
        ("<think></think><answer>red or blue</answer>", True, 1),
        ("<think></think><answer>red</answer><answer>blue</answer>", True, 0),
        ("<think><answer>red</answer></think>", True, 0),
        (" Red.", False, 1),
        ("A. blue", False, 0),
        ("I think red", False, 0),
    ],
)
def test_the_reward_is_format_plus_accuracy(reply, thinking, earned):
    assert reward(reply, ITEMS[0], thinking) == earned


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: B", 1),
        ("in the red box", 1),
        ("It is the box.", 0),
        ("box or jar", None),
        ("not the jar", None),
    ],
)
def test_measuring_takes_an_answer_within_a_sentence(reply, expected):
    assert chosen(reply, ("box", "red box", "jar"), False, lenient=True) == expected


def test_a_template_that_opens_the_thinking_tag_is_undone():
    tokenizer = tiny().tokenizer
    tokenizer.chat_template = "{{ messages[0]['content'] }} <think>\n"
    assert as_chat(tokenizer, "Q", True) == "Q "
    assert as_chat(tokenizer, "Q", False).strip().endswith("</think>")


@pytest.mark.parametrize("with_images", [False, True])
def test_padded_log_probabilities_are_the_librarys_loss(with_images, pictured):
    items = pictured if with_images else ITEMS
    policy = tiny(items)
    samples = [policy.example(item, bool(at)) for at, item in enumerate(items)]
    expected = 0
    for prompt, reply in samples:
        labels = torch.tensor([[-100] * len(prompt.tokens) + reply])
        ids = torch.tensor([prompt.tokens + reply])
        expected += len(reply) * policy.model(ids, **prompt.vision, labels=labels).loss.item()
    assert -policy(samples).sum().item() == pytest.approx(expected, rel=1e-5)
    prompts = [prompt for prompt, _ in samples]
    assert policy.write(prompts, Sampling(5)) == [
        policy.write([p], Sampling(5))[0] for p in prompts
    ]


@pytest.mark.parametrize(
    ("ratio", "advantage", "gain", "moves"),
    [(1.1, 2, 2.2, True), (2, 2, 2.4, False), (2, -2, -4, True), (0.5, -2, -1.6, False)],
)
def test_the_objective_is_clipped_and_averaged_over_a_reply(ratio, advantage, gain, moves):
    policy = tiny()
    sample = policy.example(ITEMS[0], True)
    found = objective(
        policy, [(sample, advantage)], policy([sample]).detach() - math.log(ratio), 0.2
    )
    found.backward()
    assert found.item() == pytest.approx(gain, rel=1e-4)
    assert any(weight.grad.any() for weight in policy.parameters()) == moves


@pytest.mark.parametrize("with_images", [False, True])
@pytest.mark.parametrize("method", Method)
def test_every_method_learns(method, with_images, pictured):
    items = [replace(i, images=i.images[:1]) for i in pictured] if with_images else ITEMS
    policy = guessing(method, items) if method.reinforces else tiny(items)
    history = fine_tune(
        policy, items, method, recipe(40, 1e-3, 8, reuse=2) if method.reinforces else recipe(80)
    )
    assert accuracy(policy, items, method.thinks) == 1
    if method.reinforces:
        assert min(step["accuracy"] for step in history[:3]) < 0.75 < 0.9 < history[-1]["accuracy"]


def test_a_resumed_run_ends_as_a_whole_one(tmp_path, monkeypatch):
    whole, resumed, stopped = (guessing(Method.rft) for _ in range(3))
    history = fine_tune(whole, ITEMS, Method.rft, recipe(4, reuse=2))
    checkpoint, save = TuningCheckpoint("robusttom", tmp_path / "state", {}), TuningCheckpoint.save

    def save_and_stop(*arguments, **notes):
        save(*arguments, **notes)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("robusttom.grpo.CHECKPOINT_SECONDS", -1)
        patch.setattr(TuningCheckpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            fine_tune(stopped, ITEMS, Method.rft, recipe(4, reuse=2), 0, checkpoint)
    assert fine_tune(resumed, ITEMS, Method.rft, recipe(4, reuse=2), 0, checkpoint) == history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_two_processes_reinforce_together(tmp_path):
    save_policy(guessing(Method.rft), tmp_path / "start", Saved(terse=True))
    write_items(tmp_path / "items.jsonl", ITEMS)
    train = ["train", tmp_path / "items.jsonl", "--base", tmp_path / "start", "--method", "rft"]
    settings = "--device cpu --set course.steps=30 --set course.batch=8 --set course.rate=0.001"
    on_two_processes("robusttom", *train, "-o", tmp_path / "end", *settings.split())
    history = Source.find(tmp_path / "end").saved.history
    assert min(step["accuracy"] for step in history[:3]) < 0.75 < 0.9 < history[-1]["accuracy"]


def test_masking_the_cue_hurts_a_model_that_needs_it():
    policy = tiny()
    cued = [replace(item, cues=((6, 6 + len(item.id)),)) for item in ITEMS]
    fine_tune(policy, cued, Method.sft, recipe(80))
    located = _Located(policy, cued[0], False)
    assert policy.tokenizer.decode([located.prompt.tokens[at] for at in located.cues]) == " red"
    found = ground(policy, cued, False, 10).summary()
    assert found["accuracy"] == 1 > 0.5 >= found["cues_masked"]
    assert found["attention_share"] > found["text_share"]
    lines = heat_map(policy, cued[0], False, 10).lines
    assert "".join(piece.text for line in lines for piece in line.pieces) == cued[0].story


def test_twins_are_scored_in_pairs():
    first = [replace(ITEMS[0], id=name, order=1) for name in "ab"]
    twins = [replace(ITEMS[1], id=f"{name}'", twin_of=name, order=2) for name in "ab"]
    summary = summarise(
        [Prediction(i, "", c) for i, c in zip(first + twins, [0, 0, 1, None], strict=True)]
    )
    assert summary["counterfactual"] == {"pairs": 2, "drop": 0.5, "both": 0.5}
    assert (summary["by_order"], summary["unanswered"]) == ({"1": 1, "2": 0.5}, 0.25)


def test_a_pretrained_model_trains_with_an_adapter():
    policy, course = Source.find(SMOLLM_135M).load("cpu"), Course(steps=4, rate=1e-3, batch=1)
    losses = fine_tune(policy, ITEMS[:1], Method.trace_sft, Recipe(course=course))
    assert losses[-1]["loss"] < losses[0]["loss"]
    assert sum(w.numel() for w in policy.parameters() if w.requires_grad) < 1e7
    assert predict(policy, ITEMS[:1], True, 4)[0].reply
