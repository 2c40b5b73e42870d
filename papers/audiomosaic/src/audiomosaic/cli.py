"""The `audiomosaic` command's arguments."""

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


ModelName = Annotated[
    str, Argument(help="A model's folder, or encoder or classifier, which reproduce leaves.")
]
Sounds = Annotated[list[Path], Argument(help="Sound files, or folders of them.")]
Labelled = Annotated[
    Path, Argument(help="A folder for each class, or a table of file, label and perhaps fold.")
]
AudioFolder = Annotated[
    Path | None, Option("--audio", help="Where the table's files are.  [default: near it]")
]
ModelOut = Annotated[Path, Option("--out", "-o", help="The model folder to write.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; an unknown key lists them."),
]

app = cli.paper_app("audiomosaic", "Pre-train an audio encoder on unlabelled sound, and use it.")


@app.command()
def pretrain(
    folder: Sounds,
    out: ModelOut,
    preset: Annotated[
        Preset, Option(help="Seconds to try it, minutes to use it, or ViT-B on GPUs.")
    ] = Preset.laptop,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Go on from this encoder.")
    ] = None,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train an encoder without labels. Run it again to resume."""
    from audiomosaic.commands import pretraining

    pretraining.pretrain(folder, out, preset, start, assignments or [], seed, device, as_json)


@app.command()
def embed(
    model: ModelName,
    audio: Sounds,
    out: Annotated[Path, Option("--out", "-o", help="An .npz or .csv.")] = Path("embeddings.npz"),
    timestamps: Annotated[
        bool, Option("--timestamps", help="A row for each step of time, not for each file.")
    ] = False,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Turn sounds of any length into vectors."""
    from audiomosaic.commands import exploring

    exploring.embed(model, audio, out, timestamps, device, as_json)


@app.command()
def search(
    model: ModelName,
    query: Path,
    folder: Path,
    top: Annotated[int, Option(min=1, help="How many files to list.")] = 10,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """List the files that sound most like the query."""
    from audiomosaic.commands import exploring

    exploring.search(model, query, folder, top, device, as_json)


@app.command("map")
def draw_map(
    model: ModelName,
    folder: Path,
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("map.html"),
    most: Annotated[int, Option(min=2, max=10_000, help="The most files to show.")] = 1000,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Write a page on which like sounds lie together, and play when clicked."""
    from audiomosaic.commands import exploring

    exploring.draw_map(model, folder, out, most, device, as_json)


@app.command()
def probe(
    model: ModelName,
    data: Labelled,
    out: Annotated[
        Path | None, Option("--out", "-o", help="Save a classifier fitted to all the data.")
    ] = None,
    audio: AudioFolder = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate a linear classifier on the frozen encoder."""
    from audiomosaic.commands import classifying

    classifying.probe(model, data, out, audio, device, as_json)


@app.command()
def finetune(
    model: ModelName,
    data: Labelled,
    out: ModelOut,
    audio: AudioFolder = None,
    everything: Annotated[
        bool, Option("--all", help="Train on every clip, and hold none out to score on.")
    ] = False,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train the whole encoder as a classifier, of one label a clip or several."""
    from audiomosaic.commands import classifying

    settings = assignments or []
    classifying.finetune(model, data, out, audio, everything, settings, seed, device, as_json)


@app.command()
def classify(
    model: ModelName, audio: Sounds, device: DeviceOption = Device.auto, as_json: JsonOption = False
) -> None:
    """Label sounds with a model from probe or finetune."""
    from audiomosaic.commands import classifying

    classifying.classify(model, audio, device, as_json)


@app.command()
def bridge(
    model: ModelName,
    data: Annotated[
        Path, Argument(help="A table of file and caption, or a folder for each class.")
    ],
    out: ModelOut,
    audio: AudioFolder = None,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a projection from the encoder into a causal language model."""
    from audiomosaic.commands import describing

    describing.bridge(model, data, out, audio, assignments or [], seed, device, as_json)


@app.command()
def describe(
    audio: Sounds,
    model: Annotated[
        str,
        Option(
            "--model", "-m", help="A folder from bridge.  [default: the one that reproduce left]"
        ),
    ] = "bridge",
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Have a language model say what it hears."""
    from audiomosaic.commands import describing

    describing.describe(audio, model, device, as_json)


@app.command()
def import_weights(
    weights: Annotated[str, Argument(help="A safetensors file, its folder, or a hub id.")],
    out: ModelOut,
    heads: Annotated[
        int | None, Option(min=1, help="The file does not say.  [default: width / 64]")
    ] = None,
    assignments: Assignments = None,
    as_json: JsonOption = False,
) -> None:
    """Convert a ViT in timm's layout, to pre-train further or to use as it is."""
    from audiomosaic.commands import pretraining

    pretraining.import_weights(weights, out, heads, assignments or [], as_json)


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write some labelled instrument sounds to try things on."""
    from audiomosaic.commands import pretraining

    pretraining.write_example(folder, as_json)


def main() -> None:
    cli.run(app)
