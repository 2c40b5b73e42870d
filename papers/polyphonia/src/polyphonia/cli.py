"""The `polyphonia` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from polyphonia.names import AUDIOLDM2, CLAP, DEFAULT_MODEL, Method, Preset, PriorSource

BackboneName = Annotated[
    str | None,
    Option(
        "--model",
        "-m",
        help=f"A folder from train-backbone, or an AudioLDM2.  [default: {AUDIOLDM2} on a GPU, "
        "and otherwise the model that reproduce left]",
    ),
]
PriorOption = Annotated[
    PriorSource, Option(help="Who finds the stem. auto is Demucs for AudioLDM2, or else builtin.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; an unknown key lists them."),
]

app = cli.paper_app("polyphonia", "Change one instrument in a mix, and leave the rest alone.")


@app.command()
def edit(
    mix: Annotated[Path, Argument(help="A sound file of any length.")],
    stem: Annotated[str, Option(help="The instrument that plays now.")],
    to: Annotated[str, Option(help="The instrument that should play.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for edited.wav and its page.")],
    rest: Annotated[
        list[str] | None, Option(help="Another instrument of the mix; repeatable.")
    ] = None,
    stems: Annotated[
        Path | None, Option(help="The true stem's file, or a folder of named stems.")
    ] = None,
    prior: PriorOption = PriorSource.auto,
    backbone: BackboneName = None,
    method: Annotated[Method, Option(help="The editor, or a baseline.")] = Method.polyphonia,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Give one part of a mix to another instrument."""
    from polyphonia.commands import editing
    from polyphonia.commands.common import Choices

    choices = Choices(backbone, prior, assignments or (), seed, device.value)
    editing.edit(mix, (stem, to), rest or (), stems, out, method, choices, as_json)


@app.command()
def evaluate(
    prompts: Annotated[Path, Argument(help="PolyEvalPrompts' folder, or one prompt_multi.json.")],
    audio: Annotated[
        Path | None, Option(help="A folder of songs. Without it, the tasks are only listed.")
    ] = None,
    out: Annotated[Path, Option("--out", "-o", help="For the edits and scores.")] = Path("scores"),
    methods: Annotated[
        list[Method] | None, Option("--method", help="Repeatable.  [default: all]")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(help=f"A CLAP, or a laptop model.  [default: {CLAP} for AudioLDM2, or else -m]"),
    ] = None,
    start: Annotated[float, Option(min=0, help="Of the excerpt, in seconds.")] = 0,
    seconds: Annotated[float, Option(min=1, max=120, help="Of the excerpt.")] = 10.24,
    prior: PriorOption = PriorSource.auto,
    backbone: BackboneName = None,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score editors on PolyEvalPrompts' tasks. Run it again to resume."""
    if audio is None:
        from polyphonia.commands.listing import list_tasks

        list_tasks(prompts, as_json)
        return
    from polyphonia.commands import evaluating
    from polyphonia.commands.common import Choices

    choices = Choices(backbone, prior, assignments or (), seed, device.value)
    chosen, excerpt = methods or list(Method), (start, seconds)
    evaluating.evaluate(prompts, audio, out, chosen, encoder, excerpt, choices, as_json)


@app.command()
def train_backbone(
    out: Annotated[Path, Option("--out", "-o", help="The model folder to write.")],
    music: Annotated[
        list[Path] | None,
        Argument(help="MIDI, MusicXML, or folders of those or of stems.  [default: chorales]"),
    ] = None,
    preset: Annotated[
        Preset, Option(help="Seconds to try it, minutes to use it, or a GPU's size.")
    ] = Preset.laptop,
    assignments: Assignments = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train the laptop backbone, its estimator and its listener. Run it again to resume."""
    from polyphonia.commands import training

    training.train_backbone(
        music or (), out, preset, assignments or (), seed, device.value, as_json
    )


@app.command()
def instruments(
    model: Annotated[str, Option("--model", "-m", help="A laptop model.")] = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """List the instruments that a laptop model has learnt."""
    from polyphonia.commands import training

    training.list_instruments(model, as_json)


@app.command()
def example(
    folder: Annotated[Path, Argument(help="A new folder.")], as_json: JsonOption = False
) -> None:
    """Write scores, a rendered trio and a real song, with stems and tasks, to try the commands."""
    from polyphonia.commands.example import write_example

    write_example(folder, as_json)


def main() -> None:
    cli.run(app, name="polyphonia")
