import pytest
import torch

from samaudio import cli
from samaudio.codecs import CodecConfig, SpectralCodec
from samaudio.commands.example import write_example
from samaudio.flow import Sampling
from samaudio.presets import LAPTOP, SMALL
from samaudio.reproduce.datasets import sources_of
from samaudio.separator import Separator
from samaudio.songs import write_songs
from samaudio.training import configured, train
from samaudio.transformer import Sizes


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "demo"
    write_example(folder, as_json=True)
    return folder


@pytest.fixture(scope="session")
def design():
    changes = {"sizes": Sizes(width=64, depth=2, heads=2, expansion=2, dropout=0)}
    changes["sampling"] = Sampling(steps=2, window=0.96, temperature=0.3)
    return SMALL.model_copy(update=changes)


@pytest.fixture(scope="session")
def recipe():
    mixing = LAPTOP.mixing.model_copy(update={"seconds": 0.96, "speed": 0})
    return LAPTOP.model_copy(update={"steps": 800, "detector_steps": 40, "mixing": mixing})


@pytest.fixture(scope="session")
def splits(tmp_path_factory, design):
    """Bass, drums and flute, with cartoons. The splits share no song."""
    folder = tmp_path_factory.mktemp("songs")
    write_songs(folder, 30, seconds=3)

    def chosen(split):
        sources, _ = sources_of({"songs": folder}, split, SpectralCodec(CodecConfig()), design)
        return [source for source in sources if source.label in ("bass", "drums", "flute")]

    return {"train": chosen("train"), "test": chosen("validation") + chosen("test")}


@pytest.fixture(scope="session")
def trained(design, recipe, splits):
    torch.manual_seed(0)
    model = Separator(configured(design, splits["train"]))
    train(model, splits["train"], recipe)
    return model


@pytest.fixture(scope="session")
def saved(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "separator"
    trained.save(folder)
    return folder


@pytest.fixture
def app():
    return cli.app
