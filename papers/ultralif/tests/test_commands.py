import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from processes import on_two_processes

from icml26.harness import reproduce
from ultralif import cli, toy_data
from ultralif.reproduce import REPRODUCTION

SAVED_MODELS = Path(__file__).with_name("saved_models")


@pytest.fixture
def ultralif(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path / "cache"))
    return partial(command, cli.app)


def as_json(result):
    status, printed, error = result
    assert status == 0, error
    return json.loads(printed)


def bars():
    """Sixty 8×8 pictures, each of a bar in one of three places, and their labels."""
    labels = np.arange(60) % 3
    pixels = np.random.default_rng(0).integers(60, size=(60, 8, 8), dtype=np.uint8)
    for picture, label in zip(pixels, labels, strict=True):
        picture[3 * label : 3 * label + 2] = 255
    return pixels, labels


def write_images(folder):
    for index, (picture, label) in enumerate(zip(*bars(), strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(picture).save(folder / str(label) / f"{index}.png")


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "pictures").mkdir()
    write_images(tmp_path / "pictures")
    return "pictures"


@pytest.mark.parametrize("write", [write_images, toy_data.write_events, toy_data.write_sounds])
def test_train_evaluate_and_predict_on_a_folder(ultralif, tmp_path, write):
    (tmp_path / "data").mkdir()
    write(tmp_path / "data")
    trained = as_json(ultralif("train", "data", "--steps", 4, "--epochs", 60, "-o", "m", "--json"))
    assert trained["samples"] == {"train": 51, "validation": 9}
    assert trained["validation"]["soft"]["accuracy"] == 1

    held_out = as_json(ultralif("evaluate", "m", "data", "--split", "validation", "--json"))
    assert held_out == {"split": "validation", **trained["validation"]}
    _, table, warning = ultralif("evaluate", "m", "data")
    assert "hard spikes" in table
    assert "was trained on these samples" in warning

    together = as_json(ultralif("predict", "m", "data", "--json"))
    assert [Path(row["file"]).parent.name for row in together] == [row["label"] for row in together]
    assert as_json(ultralif("predict", "m", together[-1]["file"], "--json")) == together[-1:]


@pytest.mark.parametrize(
    ("key", "shape", "divisor"), [("x", (60, 64), -7.0), ("frames", (60, 4, 16), 100)]
)
def test_features_and_frames_in_an_npz(ultralif, key, shape, divisor):
    pixels, labels = bars()
    inputs = pixels.reshape(shape).astype(int) // divisor
    np.savez(
        "a.npz",
        **{key: inputs[12:], "y": labels[12:], f"{key}_test": inputs[:12], "y_test": labels[:12]},
    )
    assert ultralif("train", "a.npz", "--steps", 4, "--epochs", 60, "-o", "m")[0] == 0
    scores = as_json(ultralif("evaluate", "m", "a.npz", "--json"))
    assert (scores["split"], scores["samples"], scores["soft"]["accuracy"]) == ("test", 12, 1)


def test_one_bad_file_does_not_cost_the_others_their_answers(ultralif, pictures):
    ultralif("train", pictures, "-o", "m")
    Path("broken.png").write_text("text")
    status, printed, error = ultralif("predict", "m", "broken.png", "pictures/1/1.png")
    assert (status, error) == (1, "error: broken.png: truncated, or not an image\n")
    assert printed.split("\t")[:2] == ["pictures/1/1.png", "1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nowhere -o new", "nowhere: no such file or folder"),
        ("train pictures/0 -o new", "pictures/0: found no class folders"),
        ("train pictures -o pictures", "pictures: exists and holds more than a model"),
        ("train pictures -o pictures/0/0.png/new", "0.png"),
        ("train pictures -o new --neuron lif --fixed-eps 1", "lif has no ε"),
        ("train pictures -o new --learning-rate 0", "--learning-rate: Input should be greater"),
        ("train pictures -o new --hidden 100000000", "past the limit"),
        ("predict m/model.safetensors nowhere.png", "nowhere.png: no such file"),
        ("train toy-events -o m --augment", "augmentation applies to images"),
        ("evaluate m toy-sounds", "holds audio, but the model takes images"),
        ("evaluate m mnist-5k", "is not among those trained"),
        ("evaluate m pictures --split test", "holds no samples"),
        ("predict pictures/0/0.png", "`ultralif reproduce`"),
        ("example pictures", "not an empty folder"),
    ],
)
def test_bad_input_is_one_line_and_nothing_is_lost(ultralif, pictures, arguments, message):
    ultralif("train", pictures, "--epochs", 1, "-o", "m")
    files = {path: path.read_bytes() for top in ("m", pictures) for path in Path(top).rglob("*.*")}
    status, printed, error = ultralif(*arguments.split())
    assert (status, printed, error.count("error:")) == (1, "", 1)
    assert message in error.splitlines()[-1]
    assert not Path("new").exists()
    assert all(path.read_bytes() == content for path, content in files.items())


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_a_damaged_model_is_named(ultralif, pictures, name):
    model = Path(shutil.copytree(SAVED_MODELS / "format-1", "m"))
    (model / name).write_bytes((model / name).read_bytes()[:100])
    status, _, error = ultralif("evaluate", "m", pictures)
    assert status == 1
    assert name in error


@pytest.mark.parametrize("model", sorted(SAVED_MODELS.iterdir()), ids=lambda path: path.name)
def test_a_model_of_every_saved_format_still_works(ultralif, pictures, model):
    assert as_json(ultralif("evaluate", model, pictures, "--json"))["soft"]["accuracy"] == 1


def test_reproduce_leaves_the_default_model(ultralif, tmp_path):
    small = ["datasets=mnist-5k", "neurons=ultradlif/code", "steps=2", "learning_rates=0.01"]
    small += ["seeds=1", "epochs=2", "fewest_updates=0"]
    results = reproduce(REPRODUCTION, "laptop", tmp_path / "out", small, "cpu", jobs=1)
    scores = as_json(ultralif("evaluate", "mnist-5k", "--json"))
    assert 100 * scores["soft"]["accuracy"] == pytest.approx(results.runs[0].metrics["accuracy"])
    assert scores["soft"]["accuracy"] > 0.7


def test_two_processes_train_the_model_that_one_does(ultralif, pictures):
    # 51 samples in batches of 25 leave a last batch with nothing for the second process.
    arguments = ["train", pictures, "--batch-size", "25", "--epochs", "3", "--sparsity", "0.1"]
    arguments += ["--device", "cpu", "--json", "-o"]
    alone = as_json(ultralif(*arguments, "one"))
    shared = json.loads(on_two_processes("ultralif", *arguments, "two"))
    assert shared["processes"] == 2
    assert shared["epochs"][-1]["loss"] == pytest.approx(alone["epochs"][-1]["loss"], rel=1e-4)
    weights = [safetensors.torch.load_file(f"{name}/model.safetensors") for name in ("one", "two")]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)
