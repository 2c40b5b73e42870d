import numpy as np
import pytest
import torch

from icml26.pinned import MINIATURE
from swansphere import cli
from swansphere.clips import captioned
from swansphere.design import Design, Sampling, Sizes
from swansphere.model import Config, Model
from swansphere.scenes import Simulator
from swansphere.sounds import read_sounds, write_phrases


@pytest.fixture(scope="session")
def design():
    sizes = Sizes(width=96, depth=2, local_depth=1, window=3)
    return Design(text_encoder=MINIATURE, rows=16, sizes=sizes, sampling=Sampling(steps=4))


@pytest.fixture(scope="session")
def phrases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrases")
    write_phrases(folder, 3)
    return folder


@pytest.fixture(scope="session")
def simulator(phrases, design):
    return Simulator(read_sounds(phrases, 16_000), 16_000, design.patch_rate, design.rows)


@pytest.fixture(scope="session")
def recordings(simulator, design):
    scenes = (simulator.draw(np.random.default_rng(seed), 1) for seed in range(640))
    return [captioned("", frames, foa, one.sound.label, design) for frames, foa, (one,) in scenes]


@pytest.fixture(scope="session")
def model(design):
    """Random weights, with none left at zero, so that every path moves the output."""
    config = Config.of(design)
    torch.manual_seed(0)
    model = Model(config)
    for weight in model.parameters():
        if not weight.any():
            torch.nn.init.normal_(weight, std=0.02)
    return model.eval()


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "generator"
    model.save(folder)
    return folder


@pytest.fixture
def app():
    return cli.app
