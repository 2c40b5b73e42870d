import copy

import numpy as np
import pytest
import torch

from swansphere import svac
from swansphere.clips import Clip
from swansphere.dpo import DpoCourse, dpo_loss, draw_pairs, train_dpo
from swansphere.model import Config, Model
from swansphere.reproduce.whole_clip import WholeClipModel
from swansphere.rewards import Rewards
from swansphere.scoring import VIDEO, generate, score, summary
from swansphere.training import FlowCourse, SvacCourse, Teacher, train_generator, train_svac

FLOW = FlowCourse(steps=300, rate=3e-3, no_text=1, no_video=0.1)
HELD_OUT = 40


@pytest.fixture(scope="module")
def clips(recordings, design):
    return [Clip.of(each, design) for each in recordings[HELD_OUT:]]


@pytest.fixture(scope="module")
def trained(design, clips):
    config = Config.of(design)
    torch.manual_seed(0)
    model = Model(config)
    train_svac(model, clips, SvacCourse(steps=300, rate=4e-3, batch=24, patches=2))
    train_generator(Teacher(model, clips, FLOW))
    return model


def error(model, given, true):
    sounds = generate(model, given, VIDEO, model.design.sampling, 0)
    return summary(score(sounds, true, 16_000))["tracking"]


def test_the_generator_learns_direction_from_the_video_alone(trained, recordings):
    unseen = recordings[:HELD_OUT]
    assert error(trained, unseen, unseen) < 30
    assert error(trained, unseen[::-1], unseen) > 70


def test_the_whole_clip_baseline_learns_too(trained, clips, recordings):
    torch.manual_seed(0)
    rival = WholeClipModel(trained.config)
    rival.svac = trained.svac
    train_generator(Teacher(rival, clips, FLOW.model_copy(update={"steps": 150, "batch": 16})))
    assert error(rival, recordings[:HELD_OUT], recordings[:HELD_OUT]) < 45


def test_svac_prefers_the_true_pair_to_each_kind_of_negative(
    trained, recordings, design, monkeypatch
):
    unseen = [Clip.of(each, design) for each in recordings[:HELD_OUT]]
    frames, latents, _ = map(np.stack, zip(*unseen, strict=True))
    monkeypatch.setattr(svac, "contrastive_loss", lambda video, audio, count: (video, audio))
    video, audio = trained.svac.loss(frames, latents, svac.NEGATIVES, np.random.default_rng(0))
    (seen, turned_view), (heard, shifted, turned) = video.split(HELD_OUT), audio.split(HELD_OUT)
    true = (seen * heard).sum((1, 2))
    for picture, sound in (
        (seen, heard.roll(1, 0)),
        (seen, shifted),
        (seen, turned),
        (turned_view, heard),
    ):
        assert (true > (picture * sound).sum((1, 2))).float().mean() > 0.7


def test_the_contrastive_loss_is_the_symmetric_infonce():
    video, audio = torch.randn(4, 3, 5) / 4, torch.randn(6, 3, 5) / 4

    def nce(anchor, positive, everything):
        similarity = torch.stack([(anchor * each).sum(-1).mean() for each in everything]) / 0.07
        return -similarity.log_softmax(0)[positive]

    expected = sum(nce(video[i], i, audio) + nce(audio[i], i, video) for i in range(2)) / 4
    torch.testing.assert_close(svac.contrastive_loss(video, audio, 2), expected)


def test_a_pretrained_image_model_stays_frozen_and_unsaved(design, tmp_path):
    from transformers import ResNetConfig, ResNetModel

    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[12], depths=[1])).save_pretrained(
        tmp_path
    )
    encoder = svac.VideoEncoder(design.model_copy(update={"image_encoder": str(tmp_path)}))
    features = encoder(torch.randint(256, (1, 2, 16, 32, 3), dtype=torch.uint8))
    features[0, 0].dot(features[0, 1]).backward()
    assert encoder.first.weight.grad.any()
    assert {name.partition(".")[0] for name in encoder.state_dict()} == {
        "first",
        "second",
        "where",
        "project",
    }


def test_the_dpo_loss_starts_at_log_2_and_pulls_the_pair_apart():
    win, lose = torch.tensor([[0.3], [0.5]], requires_grad=True).unbind()
    loss = dpo_loss(win, lose, win.detach(), lose.detach(), 100)
    assert loss.item() == pytest.approx(np.log(2) + 0.3)
    assert torch.cat(torch.autograd.grad(loss, (win, lose))).tolist() == pytest.approx([51, -50])


def test_each_reward_sees_its_own_fault_and_no_other(trained, clips, design):
    rewards, truth = Rewards(trained, clips), np.stack([clip.latents for clip in clips[:20]])
    bands, rng = design.codec.bands, np.random.default_rng(0)
    backwards = design.codec.rotate(truth, np.tile(-np.eye(3), (20, 1, 1)))
    other = np.concatenate([np.roll(truth, 1, 0)[..., :bands], truth[..., bands:]], -1)
    rough = truth + rng.normal(0, 0.5, truth.shape).astype(np.float32)
    assert rewards.direction(backwards, truth) == pytest.approx(-180, abs=0.1)
    assert rewards.semantics(backwards, truth) == pytest.approx(1, abs=1e-4)
    assert rewards.semantics(other, truth).mean() < 0.9
    assert (rewards.quality(rough) < rewards.quality(truth)).all()
    np.testing.assert_array_equal(rewards.quality(backwards), rewards.quality(truth))
    group = np.stack([backwards[0], truth[0], rough[0]])
    assert rewards.ranked(group, truth[[0, 0, 0]], 3).argmax() == 1


def test_dpo_comes_to_prefer_the_winners_of_fresh_pairs(trained, clips):
    teacher = Teacher(copy.deepcopy(trained), clips, FLOW)
    course = DpoCourse(steps=40, rate=2e-4, batch=16, rounds=2, inputs=128)
    rng = np.random.default_rng(9)
    winners, losers, conditions = draw_pairs(teacher, Rewards(trained, clips), course, 200, rng)
    train_dpo(teacher, course)
    draws = teacher.draws(winners, rng)
    with torch.no_grad():
        before, after = (
            net.flow_loss(losers, conditions, draws) - net.flow_loss(winners, conditions, draws)
            for net in (trained.generator, teacher.model.generator)
        )
    assert (after - before).mean() > 0
