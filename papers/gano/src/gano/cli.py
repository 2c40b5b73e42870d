"""The `gano` command's arguments."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption


class Preset(StrEnum):
    quick = "quick"
    laptop = "laptop"
    paper = "paper"


Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, as in search.steps=80."),
]
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        "-m",
        metavar="FOLDER",
        help="A trained model.  [default: the one that reproduce left]",
    ),
]
Out = Annotated[
    Path,
    Option("--out", "-o", help="The shape to write. A page and an animation go beside it."),
]

app = cli.paper_app("gano", "Optimise a shape, or find one from scattered waves.")


@app.command()
def train(
    task: Annotated[
        str, Argument(help="airfoil, vehicle, helmholtz, airfoil-9k, drivaernet or file.py:Class.")
    ],
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The model folder to write.  [default: <task>-model]"),
    ] = None,
    data: Annotated[
        Path | None, Option(help="A folder of your own shapes.  [default: the task's data set]")
    ] = None,
    preset: Annotated[
        Preset, Option(help="Seconds to try it, minutes to use it, or a GPU's hours.")
    ] = Preset.laptop,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Solve a task's shapes, and train its decoder and surrogate."""
    from gano import devices
    from gano.commands import training

    with devices.using(device.value):
        training.train(task, out, data, preset.value, assignments or [], seed, as_json)


@app.command()
def optimize(
    shape: Annotated[Path, Argument(help="An airfoil (.dat) or a body (.stl, .obj, .ply).")],
    out: Out,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="REGION",
            help="A part to leave untouched; repeatable. nose, tail, spar (airfoils), roof, floor "
            "(cars), or shares of the extent, as in x=0.2:0.4,z=0.6:1.",
        ),
    ] = None,
    model: ModelName = None,
    task: Annotated[
        str | None, Option(metavar="FILE.py:CLASS", help="The model's task, if it is your own.")
    ] = None,
    checks: Annotated[
        int, Option(min=1, max=100, help="How many steps to solve again. The best is written.")
    ] = 5,
    assignments: Assignments = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Improve a shape, and check the gain with the reference solver."""
    from gano import devices
    from gano.commands import optimising

    with devices.using(device.value):
        optimising.optimize(shape, out, keep or [], model, task, checks, assignments or [], as_json)


@app.command()
def invert(
    measurements: Annotated[Path, Argument(help="A table of x, y, angle, real and imag.")],
    out: Out = Path("scatterer.dat"),
    model: ModelName = None,
    assignments: Assignments = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Find a scatterer's outline from sensors, and check it with the reference solver."""
    from gano import devices
    from gano.commands import inverting

    with devices.using(device.value):
        inverting.invert(measurements, out, model, assignments or [], as_json)


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write an airfoil, a car and some measurements to try things on."""
    from gano.commands import examples

    examples.write_examples(folder, as_json)


def main() -> None:
    cli.run(app)
