"""The `mecat` command's arguments."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from icml26.pinned import MINILM
from mecat_bench import defaults
from mecat_bench.tasks import ASPECTS, DOMAINS


class Missing(StrEnum):
    error = "error"
    zero = "zero"
    skip = "skip"


REFERENCES_HELP = "CSV or JSONL, a folder of them, or the built-in mecat-captions or mecat-qa."
Audio = Annotated[list[Path], Argument(metavar="AUDIO...", help="Sound files, or folders of them.")]
Encoder = Annotated[
    str,
    Option(
        metavar="MODEL", envvar="MECAT_ENCODER", help="A sentence-transformers hub id or folder."
    ),
]
Fluency = Annotated[
    str | None,
    Option(
        metavar="FOLDER|off",
        help="The fluency detector.  [default: the one that train or reproduce left, else off]",
    ),
]
MissingOption = Annotated[Missing, Option(help="What to do with clips that have no prediction.")]
Domains = Annotated[
    list[str] | None,
    Option("--domain", help=f"Score only this domain; repeatable: {', '.join(DOMAINS)}."),
]
Clamp = Annotated[
    bool, Option("--clamp", help="Count a negative similarity as 0. The official scorer does not.")
]
Concurrency = Annotated[int, Option(min=1, max=256, help="Prompts at a time.")]

app = cli.paper_app("mecat", "Score audio captions with DATE, and build benchmarks from audio.")


@app.command()
def score(
    predictions: Annotated[
        Path, Argument(help="CSV or JSONL, or a folder with long.csv, short.csv and so on.")
    ],
    references: Annotated[str, Argument(help=REFERENCES_HELP)],
    per_clip: Annotated[
        Path | None, Option(metavar="FILE", help="Write every clip's scores, as .csv or .jsonl.")
    ] = None,
    encoder: Encoder = defaults.ENCODER,
    fluency: Fluency = None,
    missing: MissingOption = Missing.error,
    domains: Domains = None,
    clamp: Clamp = False,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score one system's captions or answers with DATE."""
    from mecat_bench.commands import scores

    how = scores.Options(
        references, encoder, fluency, missing.value, domains or [], clamp, device.value
    )
    scores.score(predictions, how, per_clip, as_json)


@app.command()
def compare(
    predictions: Annotated[
        list[Path], Argument(metavar="A B...", help="Each system's predictions.")
    ],
    references: Annotated[
        str, Option("--references", "-r", help=REFERENCES_HELP)
    ] = "mecat-captions",
    html: Annotated[
        Path, Option(metavar="FILE", help="The page with the clips where they differ most.")
    ] = Path("comparison.html"),
    top: Annotated[int, Option(min=1, help="How many clips the page shows.")] = 30,
    encoder: Encoder = defaults.ENCODER,
    fluency: Fluency = None,
    missing: MissingOption = Missing.error,
    domains: Domains = None,
    clamp: Clamp = False,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Rank several systems, with paired significance."""
    if len({path.resolve() for path in predictions}) < max(2, len(predictions)):
        raise typer.BadParameter("give two or more different systems")
    from mecat_bench.commands import scores

    how = scores.Options(
        references, encoder, fluency, missing.value, domains or [], clamp, device.value
    )
    scores.compare(predictions, how, html, top, as_json)


@app.command()
def run(
    model: Annotated[
        str,
        Argument(
            help="openai:<model> for an audio chat endpoint, or file.py:function for a "
            "function(path, prompt) that returns text."
        ),
    ],
    audio: Audio,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="As .jsonl or .csv.")],
    questions: Annotated[
        str | None,
        Option(metavar="REFERENCES", help="Ask these questions (a file, or mecat-qa) instead."),
    ] = None,
    aspects: Annotated[
        list[str] | None,
        Option(
            "--aspect",
            metavar="NAME[=PROMPT]",
            help=f"Only this caption, with your prompt if given; repeatable: {', '.join(ASPECTS)}.",
        ),
    ] = None,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply from an endpoint.")] = 512,
    concurrency: Concurrency = 4,
    as_json: JsonOption = False,
) -> None:
    """Put a model through the caption or the QA task. Run it again to resume."""
    if questions and aspects:
        raise typer.BadParameter("--aspect is for captions, and cannot go with --questions")
    from mecat_bench.commands import answers

    answers.run(model, audio, out, questions, aspects or [], max_tokens, concurrency, as_json)


@app.command()
def annotate(
    audio: Audio,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="A new folder to write.")],
    model: Annotated[
        str,
        Option(
            "--model",
            "-m",
            help="The language model that writes: a hub id, a folder or openai:<model>.",
        ),
    ],
    tagger: Annotated[
        str, Option(metavar="MODEL", help="An AudioSet classifier, or what train-tagger wrote.")
    ] = defaults.TAGGER,
    threshold: Annotated[
        float, Option(min=0.01, max=0.99, help="The probability at which a tag counts as heard.")
    ] = defaults.TAG_THRESHOLD,
    whisper: Annotated[str, Option(metavar="MODEL", help="The transcriber.")] = defaults.WHISPER,
    experts: Annotated[
        list[str] | None,
        Option(
            "--expert",
            metavar="KIND=file.py:function",
            help="Add a speech, music, sound or environment expert; repeatable.",
        ),
    ] = None,
    nli: Annotated[str, Option(metavar="MODEL", help="The filters' NLI model.")] = defaults.NLI,
    clap: Annotated[
        str | None,
        Option(
            metavar="MODEL", help="Match captions with the audio itself, not with the findings."
        ),
    ] = None,
    captions: Annotated[int, Option(min=1, max=20, help="Captions for each aspect.")] = 3,
    questions: Annotated[int, Option(min=0, max=60, help="Questions for each clip.")] = 5,
    reasoning: Annotated[bool, Option(help="Think over the findings before writing.")] = True,
    min_confidence: Annotated[float, Option(min=0, max=1, help="In a clip's domain.")] = 0.1,
    extra_tokens: Annotated[
        int, Option(min=0, help="Room in every reply, for a model that thinks at length.")
    ] = 0,
    concurrency: Concurrency = 18,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Build a benchmark from your audio: captions, questions, and the evidence for each."""
    from icml26.settings import from_options
    from mecat_bench.annotation.settings import Models, Style, Thresholds
    from mecat_bench.commands import annotating

    setup = annotating.Setup(
        models=Models(writer=model, tagger=tagger, whisper=whisper, nli=nli, clap=clap),
        experts=tuple(experts or ()),
        style=Style(
            captions=captions, questions=questions, reasoning=reasoning, extra_tokens=extra_tokens
        ),
        thresholds=from_options(Thresholds, threshold=threshold, min_confidence=min_confidence),
        seed=seed,
    )
    annotating.build(audio, out, setup, concurrency, device.value, as_json)


@app.command()
def train(
    data: Annotated[
        Path | None,
        Argument(help="A CSV with caption and error columns.  [default: FENSE's, downloaded]"),
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="[default: where score finds it]")
    ] = None,
    encoder: Annotated[str, Option(metavar="MODEL", help="The text encoder.")] = MINILM,
    epochs: Annotated[int, Option(min=1, help="Passes over the captions.")] = 2,
    learning_rate: Annotated[float, Option(help="Use about 2e-5 for BERT-base.")] = 2e-4,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train the fluency detector."""
    from icml26.settings import from_options
    from mecat_bench.commands import training
    from mecat_bench.recipes import DetectorRecipe

    recipe = from_options(
        DetectorRecipe, encoder=encoder, epochs=epochs, learning_rate=learning_rate
    )
    training.fluency(data, out, recipe, seed, device.value, as_json)


@app.command()
def train_tagger(
    data: Annotated[
        Path,
        Argument(help="A subfolder of sound files for each label, Speech and Music among them."),
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The folder to write.")],
    encoder: Annotated[str, Option(metavar="MODEL", help="A Whisper.")] = defaults.WHISPER_BASE,
    mixtures: Annotated[int, Option(min=40, help="Two-second windows to train on.")] = 4000,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a tagger for annotate, on your own kinds of sound."""
    from mecat_bench.commands import training
    from mecat_bench.recipes import TaggerRecipe

    recipe = TaggerRecipe(encoder=encoder, mixtures=mixtures)
    training.tagger(data, out, recipe, seed, device.value, as_json)


@app.command()
def example(
    folder: Annotated[Path, Argument(help="A new folder to write.")], as_json: JsonOption = False
) -> None:
    """Write small files to try the other commands on."""
    from icml26.examples import give_example
    from mecat_bench.example import write_example

    give_example(folder, write_example, "captions and sounds", as_json)


def main() -> None:
    cli.run(app)
