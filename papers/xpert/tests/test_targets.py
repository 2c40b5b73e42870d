import numpy as np
import pytest
import torch
from transformers import AutoConfig

from icml26.errors import UserError
from icml26.fitting import Course
from icml26.llm.tuning import small_llama
from xpert import Activation, Extraction, Mixture, extract, transfer
from xpert.adaptation import feed_forward_weights
from xpert.curves import tokens_to_reach
from xpert.defaults import Resizing
from xpert.distillation import Lessons, _text_by_token
from xpert.knowledge import evenly_spaced
from xpert.pretraining import Pretraining, held_out, mean_loss, pretrain, tokenize
from xpert.reproduce.corpora import Example
from xpert.reproduce.tasks import classify, converse, rouge_l
from xpert.targets import new_tokenizer, untrained

BRIEF = Pretraining(course=Course(steps=40, rate=1e-2, batch=8), length=16, points=4)


@pytest.fixture(scope="module")
def source(mixture):
    return Mixture(str(mixture()[1]), "cpu")


@pytest.fixture(scope="module")
def knowledge(source, domains, tmp_path_factory):
    path = tmp_path_factory.mktemp("knowledge") / "knowledge.safetensors"
    return extract(Activation.measure(source, domains, 64, 16), path, Extraction(energy=1))


def target(tokenizer, kind="llama", width=32, neurons=24, depth=2):
    sizes = {"hidden_size": width, "intermediate_size": neurons, "num_hidden_layers": depth}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    return untrained(AutoConfig.for_model(kind, **sizes, **heads), tokenizer, 0)


def cosine(first, second):
    return torch.cosine_similarity(torch.as_tensor(first).flatten(), second.flatten(), dim=0).item()


@pytest.mark.parametrize("resizing", Resizing)
@pytest.mark.parametrize(
    ("kind", "width", "neurons", "depth"),
    [("llama", 16, 8, 1), ("qwen2", 48, 24, 3), ("phi3", 16, 24, 5), ("gemma2", 32, 24, 2)],
)
def test_only_feed_forward_weights_change_and_keep_their_size(
    knowledge, tokenizer, kind, width, neurons, depth, resizing
):
    model, control = (target(tokenizer, kind, width, neurons, depth) for _ in range(2))
    assert transfer(knowledge, model, resizing) == min(1, 32 / width)
    for (name, weight), other in zip(model.named_parameters(), control.parameters(), strict=True):
        assert torch.equal(weight, other) == (".mlp." not in name)
        assert weight.norm().item() == pytest.approx(other.norm().item(), rel=0.05)


def test_a_wider_target_starts_as_the_experts_with_almost_silent_extra_neurons(
    knowledge, tokenizer
):
    transfer(knowledge, model := target(tokenizer, neurons=40))
    for layer, weights in zip(knowledge.manifest.layers, feed_forward_weights(model), strict=True):
        for ours, theirs in zip(weights, knowledge.neurons(layer), strict=True):
            assert cosine(theirs, ours[:24]) == pytest.approx(1)
        assert 0 < weights[2][24:].std() < 0.02 * weights[2][:24].std()


def test_a_narrower_target_takes_the_same_coordinates_everywhere(knowledge, tokenizer):
    transfer(knowledge, model := target(tokenizer, width=8), Resizing.select)
    found = {
        tuple(np.abs(np.corrcoef(ours.T, theirs.T)[:8, 8:]).argmax(axis=1))
        for layer, weights in zip(
            knowledge.manifest.layers, feed_forward_weights(model), strict=True
        )
        for ours, theirs in zip(weights, knowledge.neurons(layer), strict=True)
    }
    assert len(found) == 1


def test_layers_are_evenly_spaced():
    assert [evenly_spaced(24, 4), evenly_spaced(2, 4), evenly_spaced(5, 1)] == [
        [0, 8, 15, 23],
        [0, 0, 1, 1],
        [2],
    ]


def test_a_target_without_a_gate_is_refused(knowledge, tokenizer):
    with pytest.raises(UserError, match="gated feed-forward"):
        transfer(knowledge, target(tokenizer, "gpt_neox"))


def test_training_comes_near_the_texts_entropy(knowledge, tokenizer, domains):
    transfer(knowledge, model := target(tokenizer))
    stream, spared = (
        tokenize(texts, tokenizer) for texts in (domains["prose"][5:], domains["prose"][:5])
    )
    windows = held_out([spared], 16, 999)
    curve = pretrain(model, stream, windows, BRIEF, 0)
    assert [tokens for tokens, _ in curve] == [0, 1280, 2560, 3840, 5120]
    assert curve[0][1] > 5 > np.log(8) + 0.4 > curve[-1][1] > np.log(8)
    assert mean_loss(model, windows, 3) == pytest.approx(model(windows, labels=windows).loss.item())


def test_lessons_are_the_teachers_predictions_at_the_same_places(
    source, tokenizer, domains, mixture
):
    stream = tokenize([" ".join(domains["prose"])], tokenizer)
    lessons = Lessons.collect(source, tokenizer, stream, 128)
    expected = mixture()[0](torch.tensor(stream[None, :128])).logits[0, lessons.places].softmax(1)
    known = lessons.probabilities > 0
    assert lessons.places.tolist() == list(range(4, 128))
    torch.testing.assert_close(
        lessons.probabilities[known], expected.gather(1, lessons.tokens)[known]
    )


def test_lessons_cross_to_a_tokenizer_of_single_bytes(source, domains):
    own = new_tokenizer([], 0)
    stream = tokenize(domains["prose"], own)
    lessons = Lessons.collect(source, own, stream, 256)
    following = {own.decode(stream[place + 1]) for place in lessons.places.tolist()}
    assert {" ", own.eos_token} <= following
    assert sum(stream[lessons.places + 1] == own(" ").input_ids[0]) > 0.7 * len(lessons.places)
    assert "".join(_text_by_token(own, own("a猫é b").input_ids)) == "a猫é b"


def test_a_student_moves_toward_its_teacher(tokenizer, domains):
    stream = tokenize(domains["prose"], tokenizer)
    places = torch.arange(len(stream))
    lessons = Lessons(places, torch.full((len(places), 1), 7), torch.ones(len(places), 1))
    pretrain(model := target(tokenizer), stream, held_out([stream], 16, 32), BRIEF, 0, lessons)
    found = model(torch.tensor(stream[None, :16])).logits.softmax(2)[0, :, 7].mean().item()
    assert found == pytest.approx(BRIEF.distilling, abs=0.1)


def test_tokens_to_a_loss_are_interpolated():
    curve = [(0, 5.0), (100, 3.0), (200, 2.0)]
    assert [tokens_to_reach(curve, loss) for loss in (6, 2.5, 2, 1)] == [0, 150, 200, None]


def test_rouge_l_by_hand():
    assert rouge_l("The cat, on a mat!", "the dog sat on the mat") == pytest.approx(2 * 3 / 11)


def test_both_tasks_can_be_learnt(tokenizer, domains):
    examples = [
        Example(text, text_of)
        for name, text_of in (("prose", " cat"), ("sums", " plus"))
        for text in domains[name]
    ]
    course = Course(steps=120, rate=1e-2, batch=8)
    for learn, key in ((classify, "topic"), (converse, "dialogue")):
        model = untrained(small_llama(tokenizer, 32, 1), tokenizer, 0)
        found = learn(model, tokenizer, [examples[::2], examples[1::2] * 13], course, 0)
        assert found[key] > 95 > 60 > found[f"{key} by chance"]
