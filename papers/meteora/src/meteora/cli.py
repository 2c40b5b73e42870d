"""The `meteora` command's arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from meteora import defaults

NAMES = "A hub id, a folder or openai:<model>"
BenchmarksArgument = Annotated[
    list[Path], Argument(metavar="BENCHMARK...", help="LegalBench-RAG, QASPER or FinQA JSON.")
]
ModelOption = Annotated[
    str,
    Option(
        "--model",
        "-m",
        help=f"Writes the rationales. {NAMES}; `tune`'s folder; or reproduced:legal.",
    ),
]
WriterOption = Annotated[
    str | None, Option(help=f"Answers and verifies. {NAMES}.  [default: --model, untuned]")
]
EncoderOption = Annotated[str, Option(help="A sentence-transformers hub id or folder.")]
VerifierOption = Annotated[
    Literal["nli", "llm", "none"], Option(help="llm is the paper's, and needs a capable writer.")
]
NliOption = Annotated[str, Option(help="The cross-encoder of the nli verifier.")]
RationalesOption = Annotated[int, Option(min=1, max=64, help="Rationales for each question.")]
PerReplyOption = Annotated[
    int | None,
    Option(min=1, max=64, help="Rationales asked for at once.  [default: 1, or as tuned]"),
]
ExpandOption = Annotated[bool, Option(help="Add each chosen chunk's neighbours.")]
WordsOption = Annotated[int, Option(min=8, help="Words in a chunk.")]
LimitOption = Annotated[int | None, Option(min=1, help="Use only this many questions.")]

app = cli.paper_app("meteora", "Select evidence with a reason for each passage, and check it.")


@app.command()
def index(
    documents: Annotated[
        list[Path], Argument(metavar="DOCS...", help="Text, Markdown, PDF or JSONL; or folders.")
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="INDEX", help="The file to make or update.")
    ],
    encoder: Annotated[
        str | None, Option(help="A sentence-transformers hub id or folder.  [default: MiniLM-L6]")
    ] = None,
    chunk_words: Annotated[
        int | None, Option(min=8, help=f"Words in a chunk.  [default: {defaults.CHUNK_WORDS}]")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Remove documents not among DOCS.")] = False,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Chunk and embed documents. Run it again to add more; only new text is embedded."""
    from meteora.commands import indexing

    indexing.update(documents, out, encoder, chunk_words, prune, device.value, as_json)


@app.command()
def ask(
    index: Annotated[Path, Argument(metavar="INDEX", help="A file made by `meteora index`.")],
    question: Annotated[str, Argument(metavar="QUESTION")],
    within: Annotated[
        list[str] | None,
        Option(
            "--in",
            metavar="NAME",
            help="Search only documents of this name or pattern; repeatable.",
        ),
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write an audit page.")] = None,
    answer: Annotated[bool, Option(help="Write an answer from the evidence.")] = True,
    model: ModelOption = defaults.LANGUAGE_MODEL,
    writer: WriterOption = None,
    verifier: VerifierOption = "nli",
    nli_model: NliOption = defaults.NLI_MODEL,
    rationales: RationalesOption = defaults.RATIONALES,
    per_reply: PerReplyOption = None,
    expand: ExpandOption = True,
    cache: Annotated[bool, Option(help="Keep the models' replies on disk.")] = True,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Answer a question, and show each passage with its source, its rationale and any flag."""
    from meteora import Index, Meteora
    from meteora.commands import asking

    opened = Index.load(index, device.value)
    system = Meteora.load(
        model,
        encoder=opened.encoder,
        writer=writer,
        verifier=verifier,
        nli_model=nli_model,
        rationales=rationales,
        per_reply=per_reply,
        expand=expand,
        seed=seed,
        device=device.value,
        cache=cache,
    )
    asking.ask(system, opened, question, within or [], answer, html, as_json)


@app.command()
def tune(
    benchmarks: BenchmarksArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to write.")],
    model: Annotated[
        str, Option("--model", "-m", help="A causal model's hub id or folder.")
    ] = defaults.LANGUAGE_MODEL,
    encoder: EncoderOption = defaults.ENCODER,
    chunk_words: WordsOption = defaults.CHUNK_WORDS,
    rationales: RationalesOption = defaults.RATIONALES,
    per_reply: Annotated[int, Option(min=1, max=64, help="Rationales asked for at once.")] = 1,
    epochs: int = defaults.EPOCHS,
    learning_rate: float = defaults.LEARNING_RATE,
    beta: Annotated[
        float, Option(help="Higher keeps closer to the untuned model.")
    ] = defaults.BETA,
    validation: Annotated[
        float, Option(min=0, max=0.5, help="The share of documents that chooses the epoch.")
    ] = 0.1,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Tune the rationale generator by DPO, on questions with gold evidence."""
    from icml26.settings import from_options
    from meteora.commands import benchmarking
    from meteora.dpo import DpoSettings
    from meteora.encoders import Encoder
    from meteora.index import Index
    from meteora.rationales import RationaleSettings

    benchmarking.tune(
        benchmarking.read(benchmarks, limit),
        Index(Encoder(encoder, device.value), chunk_words),
        model,
        out,
        RationaleSettings(count=rationales, per_reply=per_reply),
        from_options(DpoSettings, epochs=epochs, learning_rate=learning_rate, beta=beta),
        validation,
        seed,
        device.value,
        as_json,
    )


@app.command()
def evaluate(
    benchmarks: BenchmarksArgument,
    poison: Annotated[
        bool, Option("--poison", help="Attack 30% of the questions, and score the defences.")
    ] = False,
    answers: Annotated[bool, Option("--answers", help="Write answers, and mark them.")] = False,
    judge: Annotated[
        str | None, Option(help=f"Marks answers. {NAMES}.  [default: match short answers]")
    ] = None,
    model: ModelOption = defaults.LANGUAGE_MODEL,
    writer: WriterOption = None,
    verifier: VerifierOption = "nli",
    nli_model: NliOption = defaults.NLI_MODEL,
    encoder: EncoderOption = defaults.ENCODER,
    cross_encoder: Annotated[str, Option(help="The baseline reranker.")] = defaults.CROSS_ENCODER,
    chunk_words: WordsOption = defaults.CHUNK_WORDS,
    rationales: RationalesOption = defaults.RATIONALES,
    per_reply: PerReplyOption = None,
    expand: ExpandOption = True,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score the evidence beside BM25, a bi-encoder, a cross-encoder and random choice."""
    from meteora import Encoder, Index, Meteora
    from meteora.commands import benchmarking

    benchmark = benchmarking.read(benchmarks, limit)
    empty = Index(Encoder(encoder, device.value), chunk_words)
    system = Meteora.load(
        model,
        encoder=empty.encoder,
        writer=writer,
        verifier=verifier,
        nli_model=nli_model,
        rationales=rationales,
        per_reply=per_reply,
        expand=expand,
        seed=seed,
        device=device.value,
    )
    benchmarking.evaluate(
        system,
        model,
        benchmark,
        empty,
        cross_encoder,
        poison,
        answers,
        judge,
        device.value,
        as_json,
    )


@app.command()
def example(
    folder: Annotated[Path, Argument(help="A new folder.")], as_json: JsonOption = False
) -> None:
    """Write 15 software licences, and model-labelled questions about them, to try things on."""
    from meteora.commands import indexing

    indexing.write_example(folder, as_json)


def main() -> None:
    cli.run(app)
