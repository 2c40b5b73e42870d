"""The `kbqar1` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from kbqar1 import defaults

AGENTS = "`train`'s folder, openai:<model>, or chat:<hub id or folder>"
QUESTIONS = "JSON Lines, WebQSP, GrailQA, GraphQuestions, PathQuestion or WC2014."
KbArgument = Annotated[Path, Argument(metavar="KB", help="A folder made by `kbqar1 load`.")]
SomeQuestions = Annotated[Path | None, Argument(metavar="[QUESTIONS]", help=QUESTIONS)]
ModelOption = Annotated[
    str, Option("--model", "-m", help=f"{AGENTS}. `reproduce` leaves world and real.")
]
LimitOption = Annotated[int | None, Option(min=1, help="Use only the first so many questions.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]

app = cli.paper_app("kbqar1", "Answer questions over a knowledge graph with queries that execute.")


@app.command()
def load(
    graph: Annotated[
        list[str],
        Argument(metavar="GRAPH...", help="TSV, CSV, N-Triples or Turtle; or an endpoint's URL."),
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="KB", help="The folder to make.")],
    label: Annotated[
        list[str] | None, Option(metavar="IRI", help="A further relation that names entities.")
    ] = None,
    namespace: Annotated[
        str | None, Option(help="Whose names need no prefix.  [default: the commonest]")
    ] = None,
    timeout: Annotated[
        float, Option(min=0.01, max=86_400, help="Seconds for a query at an endpoint.")
    ] = defaults.TIMEOUT_SECONDS,
    as_json: JsonOption = False,
) -> None:
    """Store a graph and index its names, or point at a SPARQL endpoint."""
    from kbqar1.commands import graphs

    graphs.load(graph, out, label or [], namespace, timeout, as_json)


@app.command()
def query(
    kb: KbArgument,
    sexpr: Annotated[str, Argument(metavar="SEXPR", help="Such as (JOIN (R capital) Peru).")],
    limit: Annotated[int, Option(min=1, help="The most answers.")] = defaults.MAX_RESULTS,
    as_json: JsonOption = False,
) -> None:
    """Run an S-expression, and show its SPARQL."""
    from kbqar1.commands import graphs

    graphs.query(kb, sexpr, limit, as_json)


@app.command()
def ask(
    kb: KbArgument,
    question: Annotated[str, Argument(metavar="QUESTION")],
    model: ModelOption = "world",
    assignments: SetOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Answer a question, with the trace, the S-expression and the SPARQL."""
    from kbqar1.commands import answering

    answering.ask(kb, question, model, assignments or [], device.value, as_json)


@app.command()
def evaluate(
    kb: KbArgument,
    questions: Annotated[Path, Argument(metavar="QUESTIONS", help=QUESTIONS)],
    model: Annotated[
        str, Option("--model", "-m", help=f"{AGENTS}; or gold, to run the logical forms.")
    ] = "world",
    out: Annotated[Path | None, Option("--out", "-o", help="Write each episode as .jsonl.")] = None,
    limit: LimitOption = None,
    assignments: SetOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score an agent's answers, overall and by kind of question."""
    from kbqar1.commands import answering

    answering.evaluate(kb, questions, model, out, limit, assignments or [], device.value, as_json)


@app.command()
def synthesize(
    kb: KbArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.jsonl", help="The file to write.")],
    questions: SomeQuestions = None,
    teacher: Annotated[str, Option(help=f"{AGENTS}; or gold, for the bare actions.")] = "gold",
    reference: Annotated[bool, Option(help="Show the teacher each gold action.")] = True,
    samples: Annotated[int, Option(min=1, help="Episodes of each question.")] = 1,
    limit: Annotated[
        int | None,
        Option(min=1, help="The most questions to use, or to make.  [default: 1000 made]"),
    ] = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Write a teacher's episodes that reach the answer; or, given no questions, make questions."""
    from kbqar1.commands import learning

    if questions is None:
        learning.make_questions(kb, out, limit or 1000, seed, as_json)
    else:
        learning.synthesize(
            kb, questions, out, teacher, reference, samples, limit, seed, device.value, as_json
        )


@app.command()
def train(
    kb: KbArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to make.")],
    questions: SomeQuestions = None,
    base: Annotated[
        str | None, Option(help="A causal model's hub id or folder.  [default: a new small one]")
    ] = None,
    teacher: Annotated[str | None, Option(help=f"{AGENTS}; or gold.")] = None,
    episodes: Annotated[
        Path | None, Option(help="From `synthesize`, in place of a teacher.")
    ] = None,
    limit: LimitOption = None,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a policy by rejection sampling, SFT and GRPO. Run it again to resume."""
    from kbqar1.commands import learning

    learning.train(
        kb,
        questions,
        out,
        limit,
        assignments or [],
        as_json,
        base=base,
        teacher=teacher,
        episodes=episodes,
        seed=seed,
        device=device.value,
    )


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write a graph of countries, cities and currencies, and questions about it."""
    from kbqar1.commands import graphs

    graphs.example(folder, as_json)


def main() -> None:
    cli.run(app, name="kbqar1")
