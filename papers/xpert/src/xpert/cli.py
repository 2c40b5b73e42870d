"""The `xpert` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from xpert.defaults import ENERGY, NEURONS, Choice, Fusion, Resizing, Score

TEXT = "A text, JSON Lines or CSV file, or a folder of them."
ModelFolder = Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The folder to make.")]

app = cli.paper_app("xpert", "Start a small language model from a larger one's common experts.")


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write four domains of text, and a small target's config."""
    from xpert.commands import drawing

    drawing.example(folder, as_json)


@app.command()
def profile(
    model: Annotated[str, Argument(help="A mixture-of-experts model: a hub id or a folder.")],
    domain: Annotated[list[str], Option(metavar="NAME=TEXT", help=f"Two or more. {TEXT}")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="JSON", help="A page of heat maps goes beside it.")
    ] = Path("profile.json"),
    tokens: Annotated[int, Option(min=4, help="Of each domain.")] = 8192,
    length: Annotated[int, Option(min=2, help="Tokens read in one piece.")] = 128,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Count how often each expert is chosen in each domain."""
    from xpert.commands import drawing

    drawing.profile(model, domain, out, tokens, length, device.value, as_json)


@app.command()
def extract(
    activation: Annotated[Path, Argument(metavar="PROFILE", help="From `xpert profile`.")],
    out: Annotated[Path, Option("--out", "-o", metavar="SAFETENSORS")] = Path(
        "knowledge.safetensors"
    ),
    model: Annotated[
        str | None, Option("--model", "-m", help="The profiled model, if it has moved.")
    ] = None,
    experts: Annotated[
        int | None, Option(min=1, help="Of each layer.  [default: as many as a token uses]")
    ] = None,
    choice: Annotated[Choice, Option(help="The others are controls.")] = Choice.common,
    score: Annotated[Score, Option(help="How commonness is measured.")] = Score.balanced,
    shared: Annotated[bool, Option(help="Also take an expert that every token uses.")] = True,
    energy: Annotated[float, Option(help="What Tucker keeps of each mode; 1 skips it.")] = ENERGY,
    fusion: Annotated[Fusion, Option(help="How the experts become one.")] = Fusion.concatenate,
    neurons: Annotated[int, Option(min=1, help="The most to keep of a layer.")] = NEURONS,
    layers: Annotated[int | None, Option(min=1, help="So many, evenly spaced.")] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Consolidate the common experts into a knowledge file."""
    from xpert.commands import drawing

    chosen = {"experts": experts, "choice": choice, "score": score, "shared": shared, "seed": seed}
    fused = {"energy": energy, "fusion": fusion, "neurons": neurons, "layers": layers}
    drawing.extract(activation, out, model, chosen | fused, as_json)


@app.command()
def init(
    knowledge: Annotated[Path, Argument(help="From `xpert extract`.")],
    config: Annotated[
        str, Option(metavar="TARGET", help="A config.json, or a hub id or folder that has one.")
    ],
    out: ModelFolder,
    tokenizer: Annotated[
        str | None, Option(help="A hub id or folder.  [default: the target's, else the source's]")
    ] = None,
    fit_tokenizer: Annotated[
        list[Path] | None,
        Option(metavar="TEXT", help="Or fit one of the config's vocab_size to this; repeatable."),
    ] = None,
    resizing: Annotated[Resizing, Option(help="Of the hidden size.")] = Resizing.select,
    random: Annotated[
        bool, Option("--random", help="The control: the same model, without the knowledge.")
    ] = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Make a dense Hugging Face checkpoint of any depth and width."""
    from xpert.commands import growing

    texts = fit_tokenizer or []
    growing.init(knowledge, config, out, tokenizer, texts, resizing, random, seed, as_json)


@app.command()
def train(
    model: Annotated[str, Argument(help="From `xpert init`, or any causal model.")],
    texts: Annotated[list[Path], Argument(metavar="TEXT...", help=TEXT)],
    out: ModelFolder,
    validation: Annotated[
        list[Path] | None, Option(metavar="TEXT", help="[default: the last 5% of each TEXT]")
    ] = None,
    teacher: Annotated[str | None, Option(help="Distil from this mixture of experts.")] = None,
    teacher_tokens: Annotated[int, Option(min=128, help="How many it reads.")] = 32_768,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
    ] = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train on text, and record the validation loss. Run it again to resume."""
    from xpert.commands import growing

    given = (validation or [], teacher, teacher_tokens, assignments or [])
    growing.train(model, texts, out, *given, seed, device.value, as_json)


@app.command()
def compare(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="From `xpert train`; the baseline first.")
    ],
    out: Annotated[Path | None, Option("--out", "-o", help="A plot: .png, .svg or .pdf.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare final losses, and the tokens needed to reach the baseline's."""
    from xpert.commands import comparing

    comparing.compare(models, out, as_json)


def main() -> None:
    cli.run(app, name="xpert")
