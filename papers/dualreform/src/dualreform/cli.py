"""The `dualreform` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualreform import defaults
from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption

NAMES = "A hub id, a folder or openai:<model>"
MODELS = "`train`'s folder, a name that `reproduce` left, or prompted:<language model>."
ModelArgument = Annotated[str, Argument(metavar="MODEL", help=MODELS)]
LogsArgument = Annotated[
    list[Path],
    Argument(metavar="CONVERSATIONS...", help="Chat messages, QReCC, TopiOCQA, INSCIT or MTRAG."),
]
CorpusOption = Annotated[
    Path,
    Option(metavar="PASSAGES", help="A saved .index, or passages to index with BM25 just now."),
]

app = cli.paper_app("dualreform", "Train a conversational query rewriter from chat logs alone.")


@app.command()
def index(
    passages: Annotated[Path, Argument(metavar="PASSAGES", help="JSONL, TSV or a BEIR folder.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.index", help="The file to make.")],
    dense: Annotated[bool, Option("--dense", help="Embed the passages, in place of BM25.")] = False,
    encoder: Annotated[
        str | None,
        Option(help="A sentence-transformers model; implies --dense.  [default: MiniLM]"),
    ] = None,
    language: Annotated[str, Option(help="Of BM25's stemmer and stop words, or none.")] = "english",
    k1: Annotated[float, Option(min=0, max=100, help="BM25's saturation.")] = defaults.K1,
    b: Annotated[float, Option("--b", min=0, max=1, help="BM25's length penalty.")] = defaults.B,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Index passages for BM25 or dense retrieval."""
    from dualreform.commands import indexing

    encoder = encoder or (defaults.ENCODER if dense else None)
    indexing.index(passages, out, encoder, language, k1, b, device.value, as_json)


@app.command()
def train(
    conversations: LogsArgument,
    corpus: CorpusOption,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to make.")],
    base: Annotated[
        str, Option(help="The causal or seq2seq model to tune: a hub id or a folder.")
    ] = defaults.REWRITER,
    generator: Annotated[
        str | None, Option(help=f"Writes the candidates. {NAMES}.  [default: --base, warmed up]")
    ] = None,
    expander: Annotated[str, Option(help=f"Guesses answers. {NAMES}.")] = defaults.EXPANDER,
    warm_up: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Reference rewrites to learn first (CAsT, QReCC, chat), or none; repeatable.  "
            "[default: 56 built in]",
        ),
    ] = None,
    rounds: Annotated[int, Option(min=1, help="Of SFT and DPO.")] = defaults.ROUNDS,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many turns.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting, such as dpo.rate; repeatable."
        ),
    ] = None,
    cache: Annotated[bool, Option(help="Keep the candidates on disk, to resume from.")] = True,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a rewriter. No relevance label is used. Run it again to resume."""
    from dualreform.commands import learning

    learning.train(
        conversations,
        corpus,
        out,
        warm_up or [],
        [f"rounds={rounds}", *(assignments or ())],
        limit,
        as_json,
        base=base,
        generator=generator,
        expander=expander,
        cache=cache,
        seed=seed,
        device=device.value,
    )


@app.command()
def rewrite(
    model: ModelArgument,
    messages: Annotated[
        list[str] | None,
        Argument(metavar="[MESSAGE...]", help="Question, answer, question and so on."),
    ] = None,
    conversations: Annotated[
        list[Path] | None, Option("--log", metavar="FILE", help="Rewrite every turn of a log.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Write .jsonl or .csv.")] = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Rewrite the last of some messages, or every turn of a log."""
    from dualreform.commands import searching

    searching.rewrite(model, messages or [], conversations or [], out, device.value, as_json)


@app.command()
def search(
    model: ModelArgument,
    corpus: CorpusOption,
    hits: Annotated[int, Option("--top", min=1, max=1000, help="Passages to show.")] = 3,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Hold a conversation with a corpus, a question a line. /new starts afresh, /quit ends."""
    from dualreform.commands import searching

    searching.converse(model, corpus, hits, device.value, as_json)


@app.command()
def evaluate(
    model: ModelArgument,
    conversations: LogsArgument,
    corpus: CorpusOption,
    qrels: Annotated[
        Path | None, Option(help="TREC or BEIR judgements.  [default: those in the conversations]")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="Write TREC runs and qrels.")
    ] = None,
    hyde: Annotated[
        str | None, Option(metavar="NAME", help=f"Also add this model's guessed answer. {NAMES}.")
    ] = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Compare a rewriter with the raw query and the concatenated history."""
    from dualreform.commands import judging

    judging.evaluate(model, conversations, corpus, qrels, out, hyde, device.value, as_json)


@app.command("pseudo-label")
def pseudo_label(
    conversations: LogsArgument,
    corpus: CorpusOption,
    out: Annotated[Path, Option("--out", "-o", metavar="QRELS", help="The TREC file to write.")],
    model: Annotated[
        str | None, Option("--model", "-m", help=f"Refines the responses first. {MODELS}")
    ] = None,
    references: Annotated[
        int, Option(min=1, max=1000, help="Passages a turn.")
    ] = defaults.REFERENCES,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Write the passages that each response retrieves, as relevance judgements."""
    from dualreform.commands import judging

    judging.pseudo_label(conversations, corpus, out, model, references, device.value, as_json)


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write a small corpus of geography, and chats about it."""
    from dualreform.commands import indexing

    indexing.example(folder, as_json)


def main() -> None:
    cli.run(app, name="dualreform")
