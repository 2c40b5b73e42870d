"""The commands, as a user runs them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import meshio
import numpy as np
import pytest
import torch
from PIL import Image
from processes import accelerate, on_two_processes
from safetensors.torch import load_file

from meshflow import Surrogate, checkpoints, read_case, training
from meshflow.cli import app
from meshflow.optimiser import Optimiser
from meshflow.xdmf_writer import write_case

SAVED = Path(__file__).parent / "saved_models" / "format-1"
SMALL = ["--width", "16", "--heads", "2", "--blocks", "1", "--steps", "5"]


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch, turning):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAVED, "model")
    for seed, split in enumerate(["train", "train", "valid", "test"], 50):
        write_case(Path("data", split, f"{seed}.xdmf"), turning(seed))


@pytest.fixture
def result(command):
    def run(*arguments):
        status, printed, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(printed)

    return run


def test_simulate_train_evaluate_and_animate_in_3d(result):
    sizes = ["--train", 2, "--validation", 1, "--test", 0, "--frames", 4, "--resolution", 0.6]
    result("simulate", "--problem", "pipe", *sizes, "-o", "pipes")
    trained = result("train", "pipes", "-o", "new", "--no-rope", *SMALL)
    assert (trained["fields"], trained["given"]) == ({"temperature": 1}, {"velocity": 3})
    assert not Surrogate.load("new").architecture.rope
    assert result("evaluate", "new", "pipes")["overall"] == trained["validation"]["overall"]
    result("animate", "new", "pipes", "--index", 2, "-o", "pipe.gif")
    with Image.open("pipe.gif") as gif:
        assert gif.n_frames == 4


def test_a_rollout_outlasts_its_case_and_opens_in_meshio(result, turning):
    for _ in range(2):  # an earlier rollout may be replaced
        result("rollout", "model", "data/test", "--start", 2, "--steps", 9, "-o", "out/a b.xdmf")
    with meshio.xdmf.TimeSeriesReader("out/a b.xdmf") as reader:
        reader.read_points_cells()
        frames = [reader.read_data(frame) for frame in range(reader.num_steps)]
    assert [time for time, _, _ in frames] == [1 + 0.5 * step for step in range(10)]
    truth = turning(53).fields["velocity"]
    assert np.abs(frames[3][1]["velocity"][:, :2] - truth[5]).mean() < 0.1
    assert sorted(path.name for path in Path("out").iterdir()) == ["a b.h5", "a b.xdmf"]


def test_a_diverging_rollout_stops_and_keeps_its_good_frames(command):
    surrogate = Surrogate.load("model")
    surrogate.network.decoder.later[-1].bias.data += 30
    surrogate.save("wild")
    status, _, error = command(app, "rollout", "wild", "data/test", "-o", "out.xdmf")
    assert (status, "diverged at step 4" in error) == (1, True)
    assert read_case("out.xdmf").frames == 4


def test_probe_scores_pressure_and_estimated_wall_shear(result):
    thin, thick = (result("probe", "model", "data", "--viscosity", value) for value in (1, 2))
    assert thin["pressure"]["latents"] < 0.5 * thin["pressure"]["mean"]
    assert thick["wall_shear_stress"]["mean"] == pytest.approx(
        2 * thin["wall_shear_stress"]["mean"]
    )


def test_probe_writes_the_fields_of_a_rollout(result, turning):
    result("rollout", "model", "data/test", "-o", "rollout.xdmf")
    options = ["--viscosity", 1, "--case", "rollout.xdmf", "-o", "probed.xdmf"]
    scores = result("probe", "model", "data", *options)
    fields = read_case("probed.xdmf").fields
    error = fields["probed_pressure"] - turning(53).fields["pressure"]
    assert np.sqrt(np.mean(error**2)) < 0.5 * scores["pressure"]["mean"]
    assert fields["probed_wall_shear_stress"].any(axis=(0, 2)).tolist() == [True] * 5 + [False] * 25


def test_a_rollout_left_among_the_data_is_no_case(result):
    before = result("inspect", "data")
    result("rollout", "model", "data/test", "-o", "data/mine/out.xdmf")
    assert result("inspect", "data") == before
    assert len(result("inspect", "data/mine")) == 1


def test_what_is_inferred_or_does_not_fit_is_said(command, turning):
    write_case(Path("odd.xdmf"), replace(turning(0), node_types=None, times=np.arange(8.0)))
    status, _, messages = command(app, "evaluate", "model", "odd.xdmf")
    assert status == 0
    for part in ("no node_type field; inferred", "the model's step is 0.5", "was trained on"):
        assert part in messages
    assert "the velocity is zero on no boundary" in messages


def test_a_field_copied_on_the_walls_is_named_and_so_are_missing_walls(command, turning):
    case = turning()
    still = case.fields["velocity"] * ~case.mesh.normals.any(axis=1, keepdims=True)
    fields = {"U": still, "T": case.fields["pressure"]}
    write_case(Path("heated.xdmf"), replace(case, fields=fields, node_types=None))
    status, _, messages = command(app, "train", "heated.xdmf", "-o", "new", *SMALL)
    assert (status, "T changes on the walls" in messages, "U changes" in messages) == (
        0,
        True,
        False,
    )
    moving = fields | {"U": case.fields["velocity"]}
    write_case(Path("open.xdmf"), replace(case, fields=moving, node_types=None))
    assert "has no wall nodes, which every" in command(app, "evaluate", "new", "open.xdmf")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere -o new", "nowhere: no such file"),
        ("train data -o data", "data: exists and holds more than a model"),
        ("train data -o new --fields speed", "has no field 'speed', only velocity, pressure"),
        ("train data -o new --width 30", "must be a multiple of 8"),
        ("train data -o new --noise nan", "--noise"),
        ("train model/config.json -o new", "not a folder or a .xdmf"),
        ("simulate -o data", "data: exists and is not an empty folder"),
        ("simulate -o new --resolution 0.1", "--resolution"),
        ("evaluate data data", "data: not a model folder"),
        ("rollout model data -o out.xdmf", "holds 4 case(s); choose with --index"),
        ("rollout model data/test -o data/test/53.xdmf", "53.xdmf: exists and is not an earlier"),
        ("rollout model data/test -o data/test/53.xmf", "53.h5: exists and is not an earlier"),
        ("rollout model data/test -o out.vtu", "must end in .xdmf"),
        ("rollout model data/test -o out.xdmf --start 8", "past its last frame, 7"),
        ("rollout model data/test -o out.xdmf --start 7", "--steps is needed"),
        ("animate model data/test -o out.gif --steps 8", "has 7 frames after 0"),
        ("animate model data/test -o out.gif --field pressure", "the model predicts velocity"),
        ("probe model data --case data/test", "--case needs --out"),
        ("probe model data -o data/test/53.xdmf", "exists and is not an earlier probe"),
        ("probe model data/test", "a probe needs a train and a test split"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(command, line, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = contents()
    status, printed, error = command(app, *line.split())
    assert (status, printed, error.count("\n")) == (1, "", 1)
    assert message in error
    assert contents() == before


def test_damaged_weights_are_named(command):
    Path("model/model.safetensors").write_bytes(b"\0" * 9)
    status, _, error = command(app, "evaluate", "model", "data")
    assert (status, "model.safetensors: not the weights" in error) == (1, True)


def test_an_interrupted_training_resumes_and_ends_as_a_whole_one(command, result, monkeypatch):
    arguments = ["train", "data", *SMALL, "--backbone", "transolver", "--device", "cpu"]
    monkeypatch.setattr(training, "STEPS_BETWEEN_CHECKS", 2)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    whole = result(*arguments, "-o", "whole")
    update, steps = Optimiser.update, []

    def interrupted_once(optimiser, step):
        steps.append(step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        update(optimiser, step)

    monkeypatch.setattr(Optimiser, "update", interrupted_once)
    assert command(app, *arguments, "-o", "parts")[0] != 0
    (checkpoint,) = Path().glob("*.checkpoint")
    saved = checkpoint.read_bytes()
    checkpoint.write_bytes(saved[:99])
    assert "checkpoint: is damaged" in command(app, *arguments, "-o", "parts")[2]
    checkpoint.write_bytes(saved)
    result(*arguments, "--seed", 1, "-o", "parts")  # another training leaves it alone
    assert result(*arguments, "-o", "parts")["losses"] == whole["losses"]
    assert steps == [0, 1, 2, 3, 0, 1, 2, 3, 4, 2, 3, 4]
    assert len({Path(name, "model.safetensors").read_bytes() for name in ("whole", "parts")}) == 1
    assert not checkpoint.exists()


def test_two_processes_train_the_model_that_one_does(result):
    arguments = ["train", "data", *SMALL, "--no-multi-node", "--device", "cpu"]
    alone = result(*arguments, "-o", "one")
    together = json.loads(
        on_two_processes("meshflow", *arguments, "-o", "two", "--json", launcher=accelerate)
    )
    assert together["processes"] == 2
    assert together["losses"] == pytest.approx(alone["losses"], rel=1e-4)
    one, two = (load_file(f"{name}/model.safetensors") for name in ("one", "two"))
    for name in [name for name in one if name.endswith("key.bias")]:
        del one[name], two[name]  # softmax cancels it, so its gradient is mostly rounding
    torch.testing.assert_close(one, two, atol=1e-4, rtol=0)
