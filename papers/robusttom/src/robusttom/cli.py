"""The `robusttom` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from robusttom.defaults import Method

SHORTCUT_FOUND = 3
MODELS = "A hub id, a folder, or what `reproduce` leaves: text or frames."
DataArgument = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV or JSON Lines with story, question, choices and answer; or ToMi, Hi-ToM, "
        "OpenToM, ToMATO, MMToM-QA, MuMA-ToM or BigToM as published.",
    ),
]
ModelFolder = Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to make.")]
PageOption = Annotated[Path | None, Option("--out", "-o", metavar="PAGE", help="An HTML page.")]
FramesOption = Annotated[bool, Option("--frames", help="Stories as pictures.")]
LimitOption = Annotated[int | None, Option(min=1, help="Use only the first so many questions.")]
ThinkingOption = Annotated[
    bool | None,
    Option("--thinking/--no-thinking", help="Ask for reasoning.  [default: as it was trained]"),
]
TokensOption = Annotated[
    int | None, Option(min=1, help="The longest reply.  [default: 512; without thinking, 64]")
]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]

app = cli.paper_app("robusttom", "Find the shortcuts in a theory-of-mind set; train without them.")


@app.command()
def audit(
    data: DataArgument,
    out: PageOption = None,
    subset: Annotated[
        Path | None,
        Option("--filter", metavar="JSONL", help="Write the questions that resist the shortcuts."),
    ] = None,
    fail_on_shortcut: Annotated[
        bool,
        Option("--fail-on-shortcut", help=f"Exit with {SHORTCUT_FOUND} if any slice has one."),
    ] = False,
    controls: Annotated[
        bool, Option("--with-controls", help="Audit the questions of order 0 as well.")
    ] = False,
    rules: Annotated[Path | None, Option(help="Rules of your own, as JSON Lines.")] = None,
    proposer: Annotated[
        str | None,
        Option(metavar="MODEL", help="Proposes more rules: a hub id, a folder or openai:<model>."),
    ] = None,
    margin: Annotated[float, Option(help="How far a shortcut is above its baseline.")] = 0.2,
    lexical: Annotated[float, Option(help="The lexical score that is a shortcut.")] = 0.15,
    alpha: Annotated[float, Option(help="Each test's chance of a false alarm.")] = 0.05,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Look for ways to answer without reasoning about minds."""
    from robusttom.commands import data as commands

    limits = {"margin": margin, "lexical": lexical, "alpha": alpha}
    found = commands.audit(
        data, out, subset, controls, rules, proposer, limits, seed, device.value, as_json
    )
    if found and fail_on_shortcut:
        raise Exit(SHORTCUT_FOUND)


@app.command()
def generate(
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The folder to make.")],
    train: Annotated[int, Option(min=1, max=10**6, help="Training questions.")] = 4000,
    test: Annotated[int, Option(min=1, max=10**6, help="Questions of each other file.")] = 500,
    prone: Annotated[bool, Option("--shortcut-prone", help="With Hi-ToM's shortcut.")] = False,
    frames: FramesOption = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Write stories with exact nested beliefs, anchor cues, traces and counterfactual twins."""
    from robusttom.commands import data as commands

    commands.generate(out, train, test, prone, frames, seed, as_json)


@app.command()
def warm_start(
    out: ModelFolder,
    frames: FramesOption = False,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a small model from scratch on generated stories, to try the methods on a CPU."""
    from robusttom.commands import models

    models.warm_start(out, frames, assignments or [], seed, device.value, as_json)


@app.command()
def train(
    data: DataArgument,
    out: ModelFolder,
    base: Annotated[str, Option(help=f"A causal or vision-language model. {MODELS}")],
    method: Annotated[Method, Option(help="rft is without thinking.")] = Method.thinking_rft,
    limit: LimitOption = None,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Fine-tune a model. Run it again to resume."""
    from robusttom.commands import models

    models.train(data, out, base, method, limit, assignments or [], seed, device.value, as_json)


@app.command()
def evaluate(
    data: DataArgument,
    model: Annotated[str, Option("--model", "-m", help=f"{MODELS} Or openai:<model>.")] = "text",
    out: Annotated[Path | None, Option("--out", "-o", metavar="JSONL", help="Every reply.")] = None,
    thinking: ThinkingOption = None,
    max_tokens: TokensOption = None,
    limit: LimitOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Measure accuracy by type and order, and on counterfactual pairs."""
    from robusttom.commands import models

    models.evaluate(data, model, out, thinking, max_tokens, limit, device.value, as_json)


@app.command()
def cues(
    data: DataArgument,
    model: Annotated[str, Option("--model", "-m", help=MODELS)] = "text",
    out: PageOption = None,
    examples: Annotated[int, Option(min=1, help="Heat maps on the page.")] = 6,
    thinking: ThinkingOption = None,
    max_tokens: TokensOption = None,
    limit: LimitOption = 200,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Measure the attention on anchor cues and the effect of masking them, with heat maps."""
    from robusttom.commands import models

    models.cues(
        data, model, out, examples, thinking, max_tokens, limit, seed, device.value, as_json
    )


def main() -> None:
    cli.run(app, name="robusttom")
