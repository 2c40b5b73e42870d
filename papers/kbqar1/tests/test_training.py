"""Rollouts, masks, the GRPO objective, and that each stage learns."""

import math
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch

from icml26.checkpoints import TuningCheckpoint
from icml26.launching import start_accelerator
from icml26.llm import Sampling
from icml26.llm.miniature import save_miniature
from kbqar1 import Agent, Question, Recipe, grpo, parse, train
from kbqar1.drills import make_drills
from kbqar1.episodes import Episode, Rules, make_tasks
from kbqar1.grpo import GrpoSettings, advantages, reinforce, token_losses
from kbqar1.policy import Policy
from kbqar1.primer import PrimerSettings, train_primer
from kbqar1.rejection import is_accepted, replay, retell, sample_episodes
from kbqar1.rewards import answer_f1
from kbqar1.sft import SftSettings, supervise
from kbqar1.training import drill_tasks

RULES = Rules(terse=True, turn_tokens=24, turns=4, gate=None)
PEOPLE = {"Ada Lovelace": "1815-12-10", "Lord Byron": "1788-01-22", "Anne Milbanke": "1792-05-17"}
# No drill says "birthday", so a primer has to guess what it means.
QUESTIONS = [
    Question(
        f"what is the birthday of {name} ?",
        (frozenset([day]),),
        parse(f"(JOIN (R born) {name.replace(' ', '_')})"),
    )
    for name, day in PEOPLE.items()
]


@pytest.fixture(scope="module")
def tasks(kb):
    return make_tasks(QUESTIONS, kb, RULES)


@pytest.fixture(scope="module")
def primer_folder(kb, tasks, tmp_path_factory):
    drills = drill_tasks(
        make_drills(kb, 600, allowed=lambda form: "Join" not in str(form)[4:]), kb, RULES
    )
    settings = PrimerSettings(width=64, layers=2, sft=SftSettings(epochs=14, rate=5e-3))
    folder = tmp_path_factory.mktemp("primer")
    train_primer(drills, tasks, RULES, settings, "cpu", 0)[0].save(folder)
    return folder


@pytest.fixture
def primer(primer_folder):
    return Policy.load(primer_folder, "cpu")


def sampled_f1(policy, tasks):
    return fmean(map(answer_f1, Agent(policy, RULES).run(tasks * 40, temperature=1)))


def test_advantages_are_centred_and_exactly_zero_in_an_equal_group():
    found = advantages(np.array([[1.1, 0, 0, 0, 0.4], [1.1 / 3] * 5]))
    assert found[0] == pytest.approx([0.8, -0.3, -0.3, -0.3, 0.1])
    assert not found[1].any()


@pytest.mark.parametrize(
    ("ratio", "advantage", "loss", "slope"),
    [
        (1.2, 1, -1.2, -1.2),
        (1.3, 1, -1.28, 0),
        (0.7, 1, -0.7, -0.7),
        (0.7, -1, 0.8, 0),
        (1.5, -1, 1.5, 1.5),
    ],
)
def test_the_ratio_is_clipped_at_0_8_and_1_28(ratio, advantage, loss, slope):
    new = torch.tensor(math.log(ratio), requires_grad=True)
    found = token_losses(
        new, torch.tensor(0.0), new.detach(), torch.tensor(advantage), GrpoSettings()
    )
    assert (found.item(), torch.autograd.grad(found, new)[0].item()) == pytest.approx((loss, slope))


def test_the_penalty_averages_to_the_kl_divergence():
    own, reference = torch.tensor([0.7, 0.2, 0.1]), torch.tensor([0.3, 0.3, 0.4])
    losses = token_losses(own.log(), own.log(), reference.log(), torch.zeros(3), GrpoSettings(kl=1))
    assert (own @ losses).item() == pytest.approx((own @ (own / reference).log()).item())


def test_rollouts_are_trained_on_exactly_the_tokens_that_were_sampled(kb, tmp_path, monkeypatch):
    """Random weights write token sequences that tokenising their text again would not give."""
    save_miniature(tmp_path, ["<think> <action> Find_relation the question of a person"] * 3)
    policy, rules, sampled = Policy.load(tmp_path, "cpu"), Rules(turns=2, gate=None), []

    def choose(scores, sampling, generators):
        tokens = torch.multinomial(scores.exp(), 1)
        sampled.append(scores.gather(1, tokens).item())
        return tokens[:, 0]

    monkeypatch.setattr("icml26.llm.decoding._choose", choose)
    torch.manual_seed(0)
    episode = Episode.start(make_tasks(QUESTIONS, kb, rules)[0], rules, None)
    (transcript,) = policy.play([episode], Sampling(20, temperature=1))
    assert policy([transcript]).tolist() == pytest.approx(sampled, abs=1e-4)
    assert transcript.tokens != policy.transcribe(episode).tokens


def test_sft_sees_no_hint_and_is_taught_no_observation(primer, tasks):
    (episode,) = Agent.load("gold").with_rules(**dict(RULES)).run(tasks[:1], hinted=True)
    transcript = primer.transcribe(episode)
    taught = [token for token, own in zip(transcript.tokens, transcript.own, strict=True) if own]
    assert (
        primer.tokenizer.decode(taught).split() == " ".join(t.reply for t in episode.turns).split()
    )
    assert "<information> expression1 : one" in primer.tokenizer.decode(transcript.tokens)
    assert "hint" not in primer.tokenizer.decode(transcript.tokens)
    assert "hint" in primer.tokenizer.decode(primer.transcribe(episode, hinted=True).tokens)


def test_a_batch_plays_as_single_episodes_do(primer, kb):
    tasks, agent = drill_tasks(make_drills(kb, 8, seed=5), kb, RULES), Agent(primer, RULES)
    assert [each.turns for each in agent.run(tasks)] == [
        agent.run([task])[0].turns for task in tasks
    ]


def test_a_reference_raises_acceptance_and_sft_learns_from_it(primer, tasks):
    teacher, before = Agent(primer, RULES), sampled_f1(primer, tasks)
    plain, referenced = (
        list(filter(is_accepted, sample_episodes(teacher, tasks, hinted, 30)))
        for hinted in (False, True)
    )
    assert len(referenced) > len(plain) + 15
    transcripts = [primer.transcribe(retell(each, RULES, None)) for each in referenced]
    supervise(primer, transcripts, SftSettings(epochs=8, batch=16), 0)
    assert sampled_f1(primer, tasks) > max(0.9, before + 0.2)


def test_grpo_learns_from_answers_alone(primer, tasks):
    """The policy is first taught to toss a coin between the right relation and a wrong one."""
    right = Agent.load("gold").with_rules(**dict(RULES)).run(tasks)
    wrong = [
        replay(e.task, [t.reply.replace("born", "age") for t in e.turns], RULES, None)
        for e in right
    ]
    supervise(primer, list(map(primer.transcribe, right + wrong)), SftSettings(epochs=200), 0)
    assert sampled_f1(primer, tasks) < 0.7
    settings = GrpoSettings(steps=15, questions=8, rate=1e-3)
    history = reinforce(primer, tasks, RULES, settings, start_accelerator("cpu"), 0)
    assert sampled_f1(primer, tasks) > 0.9
    assert history[-1]["equal_groups"] > history[0]["equal_groups"]


def test_grpo_resumes_to_the_same_weights(primer_folder, tasks, tmp_path, monkeypatch):
    def run(checkpoint):
        policy, settings = Policy.load(primer_folder, "cpu"), GrpoSettings(steps=3, questions=4)
        history = reinforce(policy, tasks, RULES, settings, start_accelerator("cpu"), 0, checkpoint)
        return history, torch.cat([weight.flatten() for weight in policy.parameters()]).tolist()

    def save_and_stop(*arguments, **notes):
        save(*arguments, **notes)
        raise KeyboardInterrupt

    checkpoint, save = TuningCheckpoint("kbqar1", tmp_path / "state", {}), TuningCheckpoint.save
    with monkeypatch.context() as patch:
        patch.setattr(grpo, "CHECKPOINT_SECONDS", -1)
        patch.setattr(TuningCheckpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            run(checkpoint)
    assert run(checkpoint) == run(None)


def test_a_pretrained_chat_model_goes_through_the_same_trainer(kb, tmp_path):
    base = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
    recipe = Recipe(
        rules=Rules(turns=2, turn_tokens=8, gate=None),
        lora_rank=4,
        sft=SftSettings(epochs=2, batch=1),
        grpo=GrpoSettings(steps=1, questions=1, rollouts=2),
    )
    saved = train(kb, QUESTIONS[:1], tmp_path / "model", recipe, base=base, device="cpu")
    (episode,) = Agent.load("gold").run(make_tasks(QUESTIONS[:1], kb, recipe.rules))
    policies = Policy.load(base, "cpu"), Agent.load(tmp_path / "model", "cpu").player
    with torch.no_grad():
        before, after = (policy([policy.transcribe(episode)]).mean() for policy in policies)
    assert (after > before, len(saved.history)) == (True, 1)


def test_a_policy_of_format_1_opens(kb):
    agent = Agent.load(Path(__file__).parent / "saved" / "format-1", "cpu")
    assert agent.ask("what is the home town of Lord Byron ?", kb).result.answers == ["London"]
