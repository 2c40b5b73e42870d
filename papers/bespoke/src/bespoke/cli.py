"""The `bespoke` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bespoke import defaults
from bespoke.defaults import Context, Expansion, Manner, Recall, Selection
from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption

MODELS = "openai:<model>, a hub id or a folder."
BenchmarkArgument = Annotated[
    Path, Argument(metavar="BENCHMARK", help="BESPOKE's download, or a folder of your own.")
]
JudgeOption = Annotated[str, Option("--model", "-m", help=f"The judge: {MODELS}")]
MannerOption = Annotated[
    Manner, Option(help="likelihood is for models too small to write a verdict.")
]
JudgeTokens = Annotated[int, Option(min=1, help="Of a judge's reply, its reasoning included.")]
ConcurrencyOption = Annotated[
    int | None,
    Option(min=1, max=512, help="Requests in flight.  [default: 32; for a local model, 8]"),
]
LimitOption = Annotated[int | None, Option(min=1, help="Use only the first so many queries.")]
UserOption = Annotated[str, Option(help="Whose history and queries these are.")]

app = cli.paper_app("bespoke", "Measure and diagnose personalisation in a search assistant.")


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write a small model-labelled benchmark, with a corpus to search."""
    from bespoke.commands import building

    building.example(folder, as_json)


@app.command()
def run(
    benchmark: BenchmarkArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="JSONL", help="The answers.")],
    model: Annotated[str | None, Option("--model", "-m", help=f"The assistant: {MODELS}")] = None,
    outside: Annotated[
        Path | None, Option("--answers", help="Or another system's answers, to check and clean.")
    ] = None,
    contexts: Annotated[
        list[Context] | None,
        Option("--context", help="What it knows of the user; repeatable.  [default: all]"),
    ] = None,
    selection: Annotated[Selection, Option(help="Of sessions.")] = Selection.relevant,
    expansion: Annotated[Expansion, Option(help="Of the query, for that.")] = Expansion.none,
    retriever: Annotated[str, Option(help="A sentence encoder, or bm25.")] = defaults.ENCODER,
    corpus: Annotated[
        Path | None, Option(help="JSON Lines or a folder.  [default: BENCHMARK/corpus.jsonl]")
    ] = None,
    searxng: Annotated[str | None, Option(metavar="URL", help="Or search there.")] = None,
    search: Annotated[bool, Option(help="Off, for a model that searches by itself.")] = True,
    noise: Annotated[float, Option(min=0, max=1, help="The share of irrelevant results.")] = 0,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
    ] = None,
    concurrency: ConcurrencyOption = None,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Answer the queries under each variant of user context. Run it again to resume."""
    from bespoke.commands import answering

    if outside or not model:
        answering.adopt(benchmark, outside, model, out, as_json)
        return
    memory = {"selection": selection.value, "expansion": expansion.value, "seed": seed}
    changes = [f"noise={noise}", *(f"memory.{key}={value}" for key, value in memory.items())]
    answering.run(
        benchmark,
        out,
        answering.Parts(model, concurrency, retriever, corpus, searxng, search, device.value),
        contexts or list(Context),
        [*changes, *(assignments or ())],
        limit,
        as_json,
    )


@app.command()
def judge(
    benchmark: BenchmarkArgument,
    answers: Annotated[list[Path], Argument(help="JSON Lines, from `run` or from any system.")],
    out: Annotated[Path, Option("--out", "-o", metavar="JSONL", help="The verdicts.")],
    model: JudgeOption,
    manner: MannerOption = Manner.written,
    recall: Annotated[Recall, Option(help="What looks for the claims.")] = Recall.model,
    nli_model: Annotated[str, Option(help="For --recall nli.")] = defaults.NLI_MODEL,
    max_tokens: JudgeTokens = 4000,
    concurrency: ConcurrencyOption = None,
    limit: LimitOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score answers as their users would, with feedback. Run it again to resume."""
    from bespoke.commands import judging

    chosen = judging.Choice(model, manner, max_tokens, concurrency, device.value)
    judging.judge(benchmark, answers, out, chosen, recall, nli_model, limit, as_json)


@app.command()
def meta_eval(
    benchmark: BenchmarkArgument,
    model: JudgeOption,
    manner: MannerOption = Manner.written,
    max_tokens: JudgeTokens = 4000,
    concurrency: ConcurrencyOption = None,
    limit: LimitOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Measure how far a judge agrees with the users' own scores."""
    from bespoke.commands import judging

    chosen = judging.Choice(model, manner, max_tokens, concurrency, device.value)
    judging.meta_eval(benchmark, chosen, limit, as_json)


@app.command()
def report(
    verdicts: Annotated[list[Path], Argument(help="From `judge`.")],
    out: Annotated[Path, Option("--out", "-o", metavar="PAGE")] = Path("report.html"),
    as_json: JsonOption = False,
) -> None:
    """Write a diagnostic page, by user and criterion."""
    from bespoke.commands import judging

    judging.report(verdicts, out, as_json)


@app.command("import")
def import_history(
    exports: Annotated[
        list[Path], Argument(help="ChatGPT's or Google Takeout's zip, its folder, or its file.")
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="BENCHMARK", help="To make or add to.")],
    user: UserOption = "me",
    as_json: JsonOption = False,
) -> None:
    """Turn chat and search exports into a history. Nothing leaves this machine."""
    from bespoke.commands import building

    building.import_history(exports, out, user, as_json)


@app.command()
def annotate(
    benchmark: BenchmarkArgument,
    user: UserOption = "me",
    answers: Annotated[list[Path] | None, Option(help="Responses to score; repeatable.")] = None,
    port: Annotated[int, Option(min=0, max=65_535, help="0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Write needs and score responses on a local page, which saves as you go."""
    from bespoke.commands import building

    building.annotate(benchmark, user, answers or [], port, browser, as_json)


def main() -> None:
    cli.run(app, name="bespoke")
