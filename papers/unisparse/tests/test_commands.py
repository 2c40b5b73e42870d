"""The commands, as a user runs them."""

import csv
import json
import os
import shutil
from pathlib import Path

import nir
import numpy as np
import pytest
import safetensors.torch
from processes import accelerate, on_two_processes

from icml26.samples.readers import read_data
from unisparse.checkpoint import Checkpoint
from unisparse.classifier import Classifier, TrainingData
from unisparse.cli import app

SAVED = Path(__file__).parent / "saved_models"
SMALL = ["--network", "cifarnet", "--width", "4", "--steps", "2", "--batch-size", "16"]
SAVED_RUN = ["bars.npz", "--network=cifarnet", "--width=2", "--epochs=4", "--batch-size=16"]
SAVED_RUN += ["--strength=0.0001", "--device=cpu"]


def write_bars(path):
    """A bright row or a bright column in noise, from a generator whose stream is frozen."""
    random, labels = np.random.RandomState(0), np.arange(400) % 2
    images = random.randint(0, 120, (400, 8, 8)).astype(np.uint8)
    images[labels == 0, 3] += 130
    images[labels == 1, :, 3] += 130
    names = np.array(["row", "=column"])[labels]
    np.savez(
        path, x_train=images[:300], y_train=names[:300], x_test=images[300:], y_test=names[300:]
    )


def write_strokes(folder):
    """Events along a row or a column. ResNets pool over space, so the classes differ in shape."""
    random = np.random.RandomState(0)
    for index in range(60):
        t = np.sort(random.rand(200))
        along, across = random.randint(8, size=200), np.full(200, random.randint(8))
        x, y = (along, across) if index % 2 else (across, along)
        path = Path(folder, "train" if index < 40 else "test", str(index % 2), f"{index}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.stack([x, y, random.randint(2, size=200), t], axis=1))


@pytest.fixture
def unisparse(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bars("bars.npz")

    def run(*arguments, fails=None):
        status, out, err = command(app, *arguments, "--json")
        if fails:
            assert status != 0
            assert fails in err.splitlines()[-1]
            return None
        assert status == 0, err
        return json.loads(out)

    return run


def interrupt_after(epochs, monkeypatch):
    save = Checkpoint.save

    def save_and_stop(self, sparsifier, optimiser, history):
        save(self, sparsifier, optimiser, history)
        if len(history) == epochs:
            raise OSError("the power failed")

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)


@pytest.mark.parametrize("method", ["joint", "spikes", "weights", "magnitude", "rate"])
def test_every_method_learns_within_its_budget(unisparse, method):
    options = ["--target-sops", "1.2k", "--method", method, "--epochs", "10"]
    options += ["--optimiser", "adam" if method == "rate" else "sgd"]
    prunes, scores = method not in ("spikes", "rate"), []
    for seed in range(3):  # a run this short lands elsewhere on a processor that rounds differently
        trained = unisparse("train", "bars.npz", "-o", "model", *SMALL, *options, f"--seed={seed}")
        tested = unisparse("profile", "model", "bars.npz")
        assert trained["epochs"][0]["sops"] > 1500
        assert (tested["split"], tested["samples"]) == ("test", 100)
        assert (tested["density"] < 1) == prunes
        scores.append((tested["sops"] / 1200, tested["accuracy"]))
    spent, accuracy = np.median(scores, axis=0)
    # Steering undoes an overshoot by bringing weights back, which only pruning allows.
    assert (0.9 if prunes else 0.6) < spent < 1.1
    assert accuracy > 0.9
    again = unisparse("profile", "model", "bars.npz", "--split", "validation")
    assert again == {"split": "validation", **trained["validation"]}


def test_a_saved_model_has_the_statistics_of_its_final_weights(unisparse):
    unisparse("train", "bars.npz", "-o", "m", *SMALL, "--method=dense", "--epochs=1")
    first = Classifier.load("m", "cpu").network.layers[0]
    images = TrainingData.prepare(read_data("bars.npz"), steps=2).train.batch(slice(None))
    variances = first.synapses(images).var((0, 2, 3)).tolist()
    assert first.neurons.norm.running_var.tolist() == pytest.approx(variances, rel=0.01)


@pytest.mark.parametrize("network", ["resnet18", "resnet19", "vggsnn"])
def test_every_network_learns_events(unisparse, network):
    options = [f"--network={network}", "--width=8", "--steps=2", "--epochs=30", "--optimiser=adam"]
    write_strokes("strokes")
    unisparse("train", "strokes", "-o", "m", "--method", "dense", "--batch-size", "10", *options)
    assert unisparse("profile", "m", "strokes")["accuracy"] > 0.8


@pytest.mark.parametrize(
    "options", [["--augment"], ["--method", "magnitude", "--optimiser", "adam"]]
)
def test_a_resumed_run_ends_where_an_unbroken_one_does(unisparse, monkeypatch, options):
    train = ["train", "bars.npz", *SMALL, "--epochs", "5", "--target-sops", "1.5k", *options, "-o"]
    whole = unisparse(*train, "whole")
    interrupt_after(3, monkeypatch)
    unisparse(*train, "broken", fails="the power failed")
    assert not Path("broken").exists()
    unisparse(
        *train,
        "broken",
        "--seed",
        "1",
        fails="broken.checkpoint: is from a run that differs in seed",
    )
    assert unisparse(*train, "broken") == {**whole, "model": "broken"}
    assert not Path("broken.checkpoint").exists()


def test_format_1_still_opens_and_resumes(unisparse):
    tested = unisparse("profile", SAVED / "format-1", "bars.npz")
    expected = json.loads((SAVED / "format-1.json").read_text())
    assert (tested["accuracy"], tested["sops"]) == pytest.approx(expected["profile"], rel=0.01)
    shutil.copyfile(SAVED / "format-1.checkpoint", "m.checkpoint")
    epochs = unisparse("train", *SAVED_RUN, "-o", "m")["epochs"]
    assert epochs[:3] == expected["epochs"][:3]
    assert epochs[3] == pytest.approx(expected["epochs"][3], rel=0.3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        ((SAVED / "format-1.checkpoint").read_bytes()[:-50], "damaged"),
        ((SAVED / "format-1/model.safetensors").read_bytes(), "damaged, or not a checkpoint"),
        (
            safetensors.torch.save({}, {"unisparse": '{"format": 2}'}),
            "checkpoint format 2 is unknown",
        ),
    ],
    ids=["empty", "truncated", "a model", "newer"],
)
def test_a_bad_checkpoint_is_named_and_kept(unisparse, content, cause):
    Path("m.checkpoint").write_bytes(content)
    unisparse("train", *SAVED_RUN, "-o", "m", fails=f"m.checkpoint: {cause}")
    assert Path("m.checkpoint").read_bytes() == content


def test_a_model_over_its_budget_is_kept_but_the_command_fails(unisparse):
    options = ["--target-sops", "1", "--method", "magnitude", "--epochs", "3"]
    unisparse("train", "bars.npz", "-o", "m", *SMALL, *options, fails="of its budget")
    assert unisparse("profile", "m", "bars.npz")["sops"] > 1.1


def test_an_unused_budget_is_a_warning(unisparse, command):
    options = ["--target-sops", "1M", "--epochs", "1"]
    status, _, err = command(app, "train", "bars.npz", "-o", "m", *SMALL, *options)
    assert status == 0
    assert "of its budget" in " ".join(err.split())


def test_a_sweep_writes_its_front_and_trains_nothing_twice(unisparse, monkeypatch):
    sweep = ["sweep", "bars.npz", "-o", "front", *SMALL, "--epochs", "8", "--cuts", "2,4"]
    points = unisparse(*sweep)
    assert [points[0]["sops"] / point["sops"] for point in points] == pytest.approx(
        [1, 2, 4], rel=0.11
    )
    with Path("front/front.csv").open() as table:
        assert [float(row["sops"]) for row in csv.DictReader(table)] == [p["sops"] for p in points]
    assert Path("front/front.png").read_bytes().startswith(b"\x89PNG")
    interrupt_after(1, monkeypatch)
    assert unisparse(*sweep) == points
    unisparse(*sweep, "--seed", "1", fails="is from a sweep with other options")


def test_export_writes_a_graph_with_what_a_user_needs_to_feed_it(unisparse):
    written = unisparse("export", SAVED / "format-1", "-o", "a.nir", "--dt", "0.001")
    graph = nir.read("a.nir")
    assert len(graph.nodes) == written["nodes"]
    assert json.loads(graph.metadata["unisparse"])["classes"] == ["=column", "row"]
    np.testing.assert_allclose(graph.nodes["conv1_1_neurons"].tau, 0.002)
    unisparse("export", SAVED / "format-1", "-o", "bars.npz", fails="bars.npz: exists")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train bars.npz -o m", "give one of --target-sops"),
        ("train bars.npz -o m --target-sops 5m", "such as 5000, 200k"),
        ("train bars.npz -o m --target-sops 5k --learning-rate 0", "--learning-rate"),
        ("train bars.npz -o m --target-sops 5k --width 4000", "past the limit"),
        ("train bars.npz -o bars.npz --target-sops 5k", "bars.npz: exists"),
        ("train absent -o m --target-sops 5k", "absent: no such file"),
        ("train toy-events -o m --target-sops 5k --augment", "applies to images"),
        ("sweep bars.npz -o m --methods joint,best", "choose from"),
        ("sweep bars.npz -o bars.npz", "is not a sweep"),
        ("profile absent bars.npz", "absent: no such model"),
        (f"profile {SAVED / 'format-1'} toy-events", "holds events; the model takes images"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(unisparse, arguments, cause):
    unisparse(*arguments.split(), fails=cause)
    assert os.listdir() == ["bars.npz"]  # noqa: PTH208


def test_two_processes_learn_and_land_together(unisparse):
    train = ["train", "bars.npz", "-o", "m", *SMALL, "--target-sops=1.2k", "--device=cpu", "--json"]
    assert json.loads(on_two_processes("unisparse", *train, launcher=accelerate))["processes"] == 2
    tested = unisparse("profile", "m", "bars.npz")
    assert tested["accuracy"] > 0.9
    assert tested["sops"] == pytest.approx(1200, rel=0.1)
