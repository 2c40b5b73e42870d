"""The `swansphere` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from swansphere.names import DEFAULT_MODEL, Format, Preset

ModelName = Annotated[
    str, Option("--model", "-m", help="A model's folder, or the name of one that reproduce left.")
]
Clips = Annotated[Path, Argument(help="360° clips with ambisonic sound, in the Sphere360 layout.")]
FormatOption = Annotated[
    Format | None, Option(help="Of the ambisonics.  [default: fuma for .amb, or else ambix]")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; an unknown key lists them."),
]

app = cli.paper_app("swansphere", "Stream spatial audio that follows a 360° video or a text.")


@app.command()
def generate(
    out: Annotated[Path, Option("--out", "-o", help="The WAV file to write.")],
    video: Annotated[Path | None, Option(help="An equirectangular video of any length.")] = None,
    text: Annotated[str, Option(help="As in: Dog bark, from left to high front.")] = "",
    seconds: Annotated[
        float | None,
        Option(min=0.25, max=86_400, help="At most the video's.  [default: all of it, or 4]"),
    ] = None,
    binaural: Annotated[
        bool, Option("--binaural", help="Stereo for headphones, not AmbiX.")
    ] = False,
    stream: Annotated[bool, Option("--stream", help="Write each chunk as it comes.")] = False,
    model: ModelName = DEFAULT_MODEL,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Generate ambisonics from a video, a text, or both."""
    from swansphere.commands import generating

    output = generating.Output(out, binaural, stream)
    request = generating.Request(video, text, seconds, assignments or (), seed)
    generating.generate(request, output, model, device.value, as_json)


@app.command()
def caption(
    foa: Annotated[Path, Argument(help="An ambisonic sound file or video, of any length.")],
    plot: Annotated[
        Path | None, Option("--out", "-o", help="The plot.  [default: <name>-trajectory.png, here]")
    ] = None,
    label: Annotated[str, Option(help="What the sound is.")] = "sound",
    format: FormatOption = None,
    writer: Annotated[str | None, Option(help="A language model to word the caption.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Say where the dominant source is and how it moves, and plot its trajectory."""
    from swansphere.commands import captioning

    captioning.caption(foa, plot, label, format, writer, as_json)


@app.command()
def simulate(
    out: Annotated[Path, Argument(help="A new folder.")],
    sounds: Annotated[
        str, Option(help="instruments, esc10, or a folder with a folder for each label.")
    ] = "instruments",
    panorama: Annotated[Path | None, Option(help="An equirectangular photograph.")] = None,
    count: Annotated[int, Option(min=2, max=1_000_000, help="Of scenes.")] = 200,
    seconds: Annotated[float, Option(min=1, max=120)] = 4,
    sources: Annotated[int, Option(min=1, max=8, help="The first is 9 dB above the others.")] = 1,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Write scenes of moving, visible sources, with their exact directions."""
    from swansphere.commands import simulating

    simulating.simulate(out, sounds, panorama, count, seconds, sources, seed, as_json)


@app.command()
def train(
    clips: Clips,
    out: Annotated[Path, Option("--out", "-o", help="The model folder to write.")],
    preset: Annotated[
        Preset, Option(help="Seconds to try it, minutes to use it, or the paper's size on GPUs.")
    ] = Preset.laptop,
    format: FormatOption = None,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train SVAC, the generator and online DPO in turn. Run it again to resume."""
    from swansphere.commands import training

    training.train(clips, out, preset, format, assignments or (), seed, device.value, as_json)


@app.command()
def evaluate(
    clips: Clips,
    model: ModelName = DEFAULT_MODEL,
    split: Annotated[str, Option(help="The list of clips to score.")] = "test",
    format: FormatOption = None,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score a model's directions and Fréchet distance against the clips' own sound."""
    from swansphere.commands import evaluating

    evaluating.evaluate(clips, model, split, format, assignments or (), seed, device.value, as_json)


def main() -> None:
    cli.run(app, name="swansphere")
