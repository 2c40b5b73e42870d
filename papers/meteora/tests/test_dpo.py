"""The preference pairs, and DPO held against TRL's."""

import math
from collections import Counter
from dataclasses import asdict

import pytest
import torch
from accelerate import Accelerator
from transformers import AutoModelForCausalLM, AutoTokenizer

from icml26.hub import HubModel
from icml26.pinned import SMOLLM_135M
from meteora.dpo import DpoSettings, ReplyScorer, add_adapter, dpo_loss, optimise, tokenise
from meteora.examples import Example
from meteora.preferences import Preferences, collect_preferences
from meteora.rationales import Rationale, RationaleSettings, format_rationales, rationale_prompt

PETS, RENT, LAW = "1. [Pets] a dog or a cat", "1. [Rent] nine hundred pounds a month", "1. [Law]"
TAUGHT = Preferences(
    "Can I have a dog?", Counter({(PETS, RENT): 2, (PETS, LAW): 1, (LAW, RENT): 1})
)


def adapted(name):
    source = HubModel.parse(name)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(
        source.name, revision=source.revision, dtype="float32"
    )
    return add_adapter(model, 4), AutoTokenizer.from_pretrained(
        source.name, revision=source.revision
    )


@pytest.mark.parametrize("per_reply", [1, 3])
def test_a_rationale_is_preferred_where_it_finds_the_gold(per_reply, clause_index):
    pets, rent, law = (
        Rationale("", s) for s in ("pets: dog, cat", "monthly rent", "English courts")
    )

    class Fixed:
        settings = RationaleSettings(per_reply=per_reply)

        def generate(self, questions):
            return [[pets, rent, law] for _ in questions]

    def gold_in(number):
        return {name: [(0, 5)] * (name == f"clause-{number}") for name in clause_index.entries}

    examples = [
        Example("dog?", gold_in(3)),
        Example("dog?", gold_in(3)),
        Example("bins?", gold_in(4)),
    ]
    (found,) = collect_preferences(Fixed(), clause_index, examples)
    rejected = [[rent], [law]] if per_reply == 1 else [[rent, law]]
    assert found.question == "dog?"
    assert found.pairs == {(format_rationales([pets]), format_rationales(r)): 2 for r in rejected}


def test_the_loss_and_its_gradient_are_those_of_trl(miniature, tmp_path):
    from datasets import Dataset
    from trl import DPOConfig, DPOTrainer

    model, tokenizer = adapted(miniature)
    group, scorer = tokenise(tokenizer, TAUGHT, 1), ReplyScorer(model)
    reference = scorer(group.prompt, group.replies).detach()
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    with torch.no_grad():
        for parameter in trained:
            parameter.normal_(std=0.3)
    ours = dpo_loss(scorer(group.prompt, group.replies), reference, group.weights, beta=0.5)

    turns = [asdict(message) for message in rationale_prompt(TAUGHT.question, 1)]
    prompt = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    rows = [{"prompt": prompt, "chosen": w, "rejected": r} for w, r in TAUGHT.pairs.elements()]
    config = DPOConfig(tmp_path, beta=0.5, use_cpu=True, bf16=False, gradient_checkpointing=False)
    peer = DPOTrainer(
        model,
        ref_model=AutoModelForCausalLM.from_pretrained(miniature),
        args=config,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    theirs = peer.compute_loss(peer.model, peer.data_collator(list(peer.train_dataset)))

    assert abs(ours.item() - math.log(2)) > 0.01
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-4)
    gradients = [torch.autograd.grad(loss, trained) for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def margin(model, group):
    """log π(pets) − log π(rent); the replies are in alphabetical order."""
    with torch.no_grad():
        _, pets, rent = ReplyScorer(model)(group.prompt, group.replies)
    return float(pets - rent)


def test_the_pretrained_generator_learns_the_preference():
    model, tokenizer = adapted(SMOLLM_135M)
    group = tokenise(tokenizer, TAUGHT, 1)
    before = margin(model, group)
    settings = DpoSettings(epochs=2, learning_rate=2e-3)
    first, second = optimise(model, [group], [], settings, Accelerator(cpu=True), seed=0)
    assert first["training_loss"] == pytest.approx(math.log(2), abs=1e-4)
    assert second["training_loss"] < 0.67
    assert margin(model, group) > before + 1


def test_the_epoch_that_validates_best_is_kept(miniature):
    model, tokenizer = adapted(miniature)
    opposite = Preferences(
        TAUGHT.question, Counter({pair[::-1]: n for pair, n in TAUGHT.pairs.items()})
    )
    group, contrary = (tokenise(tokenizer, p, 1) for p in (TAUGHT, opposite))
    scorer = ReplyScorer(model)
    reference = scorer(contrary.prompt, contrary.replies).detach()
    settings = DpoSettings(epochs=6, learning_rate=2e-2, beta=0.5)
    history = optimise(model, [group], [contrary], settings, Accelerator(cpu=True), seed=0)
    kept = dpo_loss(scorer(contrary.prompt, contrary.replies), reference, contrary.weights, 0.5)
    assert history[-1]["training_loss"] < 0.6
    assert history[-1]["validation_loss"] > history[0]["validation_loss"] + 0.05
    assert kept.item() == pytest.approx(history[0]["validation_loss"], abs=1e-5)
