"""The commands, on small models."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from gano.cli import app
from gano.commands.examples import write_examples
from gano.commands.training import train
from gano.inversion import shape_error
from gano.readers.outlines import read_outline
from gano.shapes import outline
from gano.storage import load_model
from gano.tasks import Airfoil, Vehicle

SAVED = Path(__file__).parent / "saved_models" / "format-1"
LARGER = (
    "decoder.code_size=12 decoder.training.steps=3000 decoder.training.batch=24 surrogate.width=32 "
    "surrogate.blocks=2 surrogate.training.steps=2500 surrogate.training.batch=24 "
    "surrogate.training.optimiser=muon"
)
SIZES = {
    "airfoil": f"shapes=400 {LARGER}",
    "vehicle": "shapes=40 decoder.training.steps=1500 surrogate.training.steps=1500",
    "helmholtz": f"shapes=300 {LARGER} surrogate.code_noise=0",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_examples(folder, as_json=False)
    return folder


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(task, *arguments):
        train(task, Path("model"), None, "quick", SIZES[task].split(), 0, False)
        status, printed, error = command(app, *arguments, "--model", "model", "--json")
        assert status == 0, error
        return json.loads(printed)

    return run


def test_an_airfoil_gains_what_is_reported_and_keeps_its_tail(run, inputs):
    source = shutil.copy(inputs / "naca2412.dat", "<b>.dat")
    options = "--keep tail --set search.steps=30 -o out.dat"
    result = run("airfoil", "optimize", source, *options.split())
    before, after = (read_outline(Path(name)).points for name in (source, "out.dat"))
    tail = before[:, 0] > 0.8
    assert np.array_equal(before[tail], after[tail])
    solved = Airfoil().verify(Airfoil().read(Path("out.dat")).shape)
    assert result["solver"]["after"] == pytest.approx(solved, rel=1e-3)
    assert solved["lift_to_drag"] > 1.1 * result["solver"]["before"]["lift_to_drag"]
    assert result["surrogate"]["after"]["lift"] != result["solver"]["after"]["lift"]
    page = Path("out.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    with Image.open("out.gif") as animation:
        assert animation.n_frames > 1


def test_a_car_comes_back_watertight_in_its_own_units(run, inputs):
    result = run("vehicle", "optimize", inputs / "car.stl", "-o", "out.stl")
    mesh, solved = trimesh.load_mesh("out.stl"), result["solver"]
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(solved["after"]["volume"], rel=1e-4)
    assert solved["after"]["drag_area"] < solved["before"]["drag_area"]
    assert isinstance(load_model("model")[0].task, Vehicle)


def test_inversion_nears_the_true_outline(run, inputs, ellipse):
    result = run("helmholtz", "invert", inputs / "waves.csv", "--set", "search.steps=60")
    found, truth = (
        outline(read_outline(path).points)
        for path in (Path("scatterer.dat"), inputs / "true-scatterer.dat")
    )
    assert result["solver"]["after"] < 0.7 * result["solver"]["before"]
    assert shape_error(found, truth) < 0.8 * shape_error(ellipse(0.3, 0.3), truth)


def test_a_model_of_format_1_gives_what_it_gave(inputs):
    model, _ = load_model(SAVED)
    shape = model.task.read(inputs / "naca2412.dat").shape
    queries = model.task.solve(shape).queries[0]
    expected = json.loads((SAVED.parent / "format-1.json").read_text())
    assert model.predict(queries, model.encode(shape))[::16] == pytest.approx(
        np.array(expected), abs=0.02
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("optimize naca2412.dat -o naca2412.dat", "is the input"),
        ("optimize naca2412.dat -o out.stl", "must end in .dat"),
        ("optimize naca2412.dat -o out.dat", "no such model"),
        ("optimize naca2412.dat -o waves.csv/out.dat", "cannot be written"),
        ("optimize none.dat -o out.dat --model saved", "none.dat: no such file"),
        ("optimize car.stl -o out.stl --model saved", "cannot optimise"),
        ("optimize naca2412.dat -o out.dat --model saved --keep wing", "nose, spar, tail"),
        ("optimize naca2412.dat -o out.dat --model saved --keep x=0:1", "holds all"),
        ("optimize naca2412.dat -o out.dat --model saved --set task.alpha=8", "train anew"),
        ("optimize naca2412.dat -o out.dat --model cut", "damaged"),
        ("invert waves.csv --model saved", "needs a helmholtz model"),
        ("invert naca2412.dat --model saved", "no header"),
        ("train boat", "no such task"),
        ("train airfoil --set decoder.size=3", "unknown key"),
        ("train airfoil --data saved", "holds no"),
        ("train airfoil --data .", "training needs"),
        ("train airfoil --device mps", "no such device"),
        ("example .", "not an empty folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    command, inputs, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    shutil.copytree(SAVED, "saved"), shutil.copytree(SAVED, "cut")
    Path("cut/model.safetensors").write_bytes(b"\x10")
    files = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    status, printed, error = command(app, *arguments.split())
    assert (status, printed) == (1, "")
    assert error.splitlines()[-1].startswith("error: ")
    assert cause in error.splitlines()[-1]
    assert files == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_two_devices_share_a_batch_and_learn_what_one_does(tmp_path):
    def trained(count):
        script = (
            "import jax; from gano import cli, devices\n"
            f"jax.config.update('jax_num_cpu_devices', {count})\n"
            "(rows,) = devices.split_over_all((jax.numpy.arange(4),))\n"
            f"assert len(rows.addressable_shards[0].data) == 4 // {count}\n"
            "cli.main()"
        )
        options = "--set decoder.training.steps=20 --set surrogate.training.steps=20"
        arguments = f"train helmholtz --preset quick --json -o {count} {options}".split()
        printed = subprocess.check_output([sys.executable, "-c", script, *arguments], cwd=tmp_path)
        return json.loads(printed)

    one, two = trained(1), trained(2)
    assert two["surface_error"] == pytest.approx(one["surface_error"], rel=1e-2)
    assert two["field_error"] == pytest.approx(one["field_error"], rel=1e-3)
