"""The `cld` command's arguments."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption

DEFAULT_HEAD = "common-voice"
HEAD_HELP = f"A head's folder, or the name of one that reproduce left ({DEFAULT_HEAD}, espeak)."

Data = Annotated[
    list[Path],
    Argument(
        help="A folder per language, a CSV with path and language columns, a Common Voice TSV, "
        "or a folder of Common Voice locales."
    ),
]
HeadAndAudio = Annotated[
    list[str],
    Argument(
        metavar="[HEAD] AUDIO...",
        help=f"{HEAD_HELP} It defaults to {DEFAULT_HEAD}. Then sound files, or folders of them.",
    ),
]
Limit = Annotated[
    int | None, Option(min=1, metavar="N", help="Use a random N clips of each language at most.")
]
Transcriber = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="The Whisper model that transcribes.  [default: the head's own, or whisper-small]",
    ),
]

app = cli.paper_app("cld", "Detect the language of accented speech with a convex head.")


def _head_and_audio(arguments: list[str]) -> tuple[str, list[Path]]:
    if Path(arguments[0]).is_file() and not arguments[0].endswith((".safetensors", ".json")):
        arguments = [DEFAULT_HEAD, *arguments]
    if len(arguments) == 1:
        raise typer.BadParameter(f"give a head and then sound files, not only {arguments[0]}")
    return arguments[0], list(map(Path, arguments[1:]))


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option("--out", "-o", metavar="HEAD", help="The folder to write.")],
    encoder: Annotated[
        str, Option(metavar="MODEL", help="Whisper, wav2vec2 or MMS: a hub id or a folder.")
    ] = "openai/whisper-small",
    beta: Annotated[
        float | None, Option(help="The penalty on the weights.  [default: cross-validated]")
    ] = None,
    gates: Annotated[int, Option(min=1, max=1024, help="P, the activation patterns.")] = 16,
    max_iter: Annotated[int, Option(min=1, help="The most ADMM iterations.")] = 2000,
    limit: Limit = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a head on labelled clips."""
    if beta is not None and not 0 < beta < math.inf:
        raise typer.BadParameter("must be a positive number", param_hint="--beta")
    from cld import commands

    commands.train(data, out, encoder, beta, gates, max_iter, limit, seed, device.value, as_json)


@app.command()
def detect(
    arguments: HeadAndAudio, device: DeviceOption = Device.auto, as_json: JsonOption = False
) -> None:
    """Print each file's language, margin and certified radius."""
    from cld import commands

    commands.detect(*_head_and_audio(arguments), device.value, as_json)


@app.command()
def transcribe(
    arguments: HeadAndAudio,
    whisper: Transcriber = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Transcribe with Whisper, in the language that the head picks."""
    from cld import commands

    commands.transcribe(*_head_and_audio(arguments), whisper, device.value, as_json)


@app.command()
def evaluate(
    head: Annotated[str, Argument(help=HEAD_HELP)],
    data: Data,
    wer: Annotated[bool, Option(help="Transcribe the clips that have a text.")] = True,
    whisper: Transcriber = None,
    limit: Limit = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Accuracy, WER and CER by accent, beside Whisper's own detector."""
    from cld import commands
    from cld.detector import Detector

    detector = Detector(head, device.value, whisper)
    commands.evaluate(detector, commands.labelled_clips(data, limit, seed), wer, as_json)


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write synthetic speech in four languages to try things on."""
    from cld import commands

    commands.example(folder, as_json)


def main() -> None:
    # JAX would otherwise claim most of a GPU that torch needs too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    cli.run(app)
