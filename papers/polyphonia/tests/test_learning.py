"""Each network learns, at a size that takes seconds, and is tested on tunes that it has not met."""

import numpy as np
import pytest
import torch

from icml26.fitting import Course
from polyphonia import BuiltIn, Editing, Editor, Request
from polyphonia.band import RATE
from polyphonia.denoiser import Sizes
from polyphonia.model import Design
from polyphonia.music import Music
from polyphonia.reproduce.learning import new_model
from polyphonia.reproduce.swaps import ALIGNMENT, BACKGROUND, ERROR, draw_swaps, measure
from polyphonia.training import NETWORKS, Recipe, train


@pytest.fixture(scope="module")
def trained(pieces):
    sizes = Sizes(widths=(64, 64), middle_depth=1)
    torch.manual_seed(0)
    model = new_model(Design(frames=8, sizes=sizes, estimator_width=96, listener_width=32))
    course = Course(steps=400, rate=4e-3, batch=24, weight_decay=0)
    for network in NETWORKS:
        train(model, network, Music(pieces[:7]), Recipe(**dict.fromkeys(NETWORKS, course)))
    return model


@pytest.fixture(scope="module")
def swaps(pieces):
    return draw_swaps(pieces[7:], 40, RATE)


def test_the_listener_hears_the_new_instrument_in_the_right_answer_alone(trained, swaps):
    right, mix = (
        np.mean([measure(trained, swap, getattr(swap, name))[ALIGNMENT] for swap in swaps])
        for name in ("right", "mix")
    )
    assert right > 25 > 12 > mix


def test_the_estimator_beats_the_best_fixed_share_of_the_mix(trained, swaps):
    def error(estimate):
        return sum((estimate(swap) - swap.old).square().sum() for swap in swaps)

    ours = error(lambda swap: BuiltIn(trained)(swap.mix[None], RATE, swap.request.stem)[0])
    fixed = min(error(lambda swap, share=share: share * swap.mix) for share in (0.3, 0.4, 0.5))
    assert ours < 0.95 * fixed


def test_the_backbone_moves_an_edit_toward_the_instrument_that_is_asked_for(trained, swaps):
    editing = Editing(steps=10, start=0.7, guidance=3.5, source_guidance=3.5, synthesis="filter")
    mix, old = (
        torch.stack([getattr(swap, name) for swap in swaps])[:, None] for name in ("mix", "old")
    )

    def error(requests):
        sounds = Editor(trained, editing).edit(mix, old, mix - old, RATE, requests).sound[:, 0]
        return np.mean([measure(trained, *pair)[ERROR] for pair in zip(swaps, sounds, strict=True)])

    unchanged = [Request.of(swap.request.stem, swap.request.stem, swap.others) for swap in swaps]
    assert error([swap.request for swap in swaps]) < error(unchanged)


def test_a_swap_changes_one_part_and_nothing_else(model, swaps):
    for swap in swaps:
        assert swap.request.to not in (swap.request.stem, *swap.others)
        assert swap.new.norm().item() == pytest.approx(swap.old.norm().item(), rel=1e-3)
        assert (
            measure(model, swap, swap.right)[BACKGROUND]
            == 0
            < measure(model, swap, swap.mix)[ERROR]
        )
