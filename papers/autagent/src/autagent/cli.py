"""The `autagent` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autagent import defaults
from autagent.defaults import Hearing, Reward
from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption

MODELS = "openai:<model>, a hub id or a folder."
AudioArgument = Annotated[Path, Argument(metavar="AUDIO", help="A sound file.")]
QuestionsArgument = Annotated[
    Path, Argument(metavar="QUESTIONS", help="JSON, JSON Lines or a table, as MMAU's or MMAR's.")
]
FolderOption = Annotated[
    Path | None, Option("--audio", help="Where the sound files are.  [default: beside QUESTIONS]")
]
ReasonerOption = Annotated[str | None, Option(help=f"In place of the policy's own: {MODELS}")]
HearingOption = Annotated[
    Hearing, Option(help="described is for a model that takes no audio; the tagger hears for it.")
]
ToolsOption = Annotated[
    list[Path] | None,
    Option("--tools", metavar="FILE.py", help="Runs it, and adds its tools; repeatable."),
]
OnlyOption = Annotated[
    list[str] | None, Option("--only", metavar="TOOL", help="Leave the rest out; repeatable.")
]
WhisperOption = Annotated[
    str | None, Option(help=f"For transcripts.  [default: the policy's, or {defaults.WHISPER}]")
]
TaggerOption = Annotated[
    str | None, Option(help=f"For sound events.  [default: the policy's, or {defaults.TAGGER}]")
]
TimeoutOption = Annotated[
    float | None,
    Option(help=f"Seconds for a tool on one clip.  [default: {defaults.TIMEOUT_SECONDS:g}]"),
]
CacheOption = Annotated[bool, Option(help="Keep findings and answers on disk, and reuse them.")]

app = cli.paper_app("autagent", "Learn which audio tools to call, and when to call none.")


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write a few rendered tunes, with questions whose answers are known."""
    from autagent.commands import teaching

    teaching.example(folder, as_json)


@app.command()
def tools(
    audio: AudioArgument,
    only: OnlyOption = None,
    files: ToolsOption = None,
    whisper: WhisperOption = None,
    tagger: TaggerOption = None,
    timeout: TimeoutOption = None,
    cache: CacheOption = True,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Measure tempo, pitch, key, chords, words, speakers, sound events and loudness."""
    from autagent.commands import asking
    from autagent.commands.opening import Equipment

    equipment = Equipment(files or [], whisper, tagger, timeout, cache, device.value)
    asking.tools(audio, only or [], equipment, as_json)


@app.command()
def ask(
    audio: AudioArgument,
    question: str,
    more: Annotated[list[str] | None, Argument(metavar="[--choices A B...]", hidden=True)] = None,
    choices: Annotated[list[str] | None, Option(metavar="A B...", help="To pick from.")] = None,
    policy: Annotated[str, Option(help="A folder, or one left by `reproduce`.")] = defaults.POLICY,
    reasoner: ReasonerOption = None,
    hearing: HearingOption = Hearing.auto,
    files: ToolsOption = None,
    whisper: WhisperOption = None,
    tagger: TaggerOption = None,
    timeout: TimeoutOption = None,
    cache: CacheOption = True,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Answer a question, and show the tools that were chosen and what they found."""
    from autagent.commands import asking
    from autagent.commands.opening import Equipment

    equipment = Equipment(files or [], whisper, tagger, timeout, cache, device.value)
    offered = asking.gather_choices(choices or [], more or [])
    asking.ask(audio, question, offered, policy, reasoner, hearing, equipment, as_json)


@app.command()
def train(
    questions: QuestionsArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="POLICY", help="A new folder.")],
    reasoner: Annotated[str, Option(help=f"It stays frozen: {MODELS}")],
    audio: FolderOption = None,
    hearing: HearingOption = Hearing.auto,
    most: Annotated[int, Option(min=1, help="Tools for one question.")] = defaults.MOST_TOOLS,
    reward: Reward = Reward.differential,
    cost: Annotated[float, Option(min=0, help="Taken off the reward for each call.")] = 0,
    steps: Annotated[int, Option(min=1)] = defaults.STEPS,
    encoder: Annotated[str, Option(help="Of the questions.")] = defaults.ENCODER,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
    ] = None,
    only: OnlyOption = None,
    files: ToolsOption = None,
    whisper: WhisperOption = None,
    tagger: TaggerOption = None,
    timeout: TimeoutOption = None,
    cache: CacheOption = True,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train a policy by GRPO. Run again, it asks the reasoner only what is new."""
    from autagent.commands import teaching
    from autagent.commands.opening import Equipment

    equipment = Equipment(files or [], whisper, tagger, timeout, cache, device.value)
    plan = teaching.Plan(only or [], most, encoder, reasoner, hearing)
    changes = [f"reward={reward}", f"cost={cost}", f"steps={steps}", f"seed={seed}"]
    teaching.train(
        questions, audio, out, plan, [*changes, *(assignments or ())], equipment, as_json
    )


@app.command()
def evaluate(
    questions: QuestionsArgument,
    audio: FolderOption = None,
    policy: Annotated[str | None, Option(help="A folder, or one left by `reproduce`.")] = None,
    reasoner: ReasonerOption = None,
    hearing: HearingOption = Hearing.auto,
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            help="policy, none, all, random, prompted, oracle or a tool's name; repeatable.  "
            "[default: policy and none]",
        ),
    ] = None,
    predictions: Annotated[
        Path | None, Option(help="Only score these answers, from any system.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The first strategy's answers: .json or .jsonl.")
    ] = None,
    shuffle: Annotated[bool, Option(help="The order of each question's choices.")] = True,
    files: ToolsOption = None,
    whisper: WhisperOption = None,
    tagger: TaggerOption = None,
    timeout: TimeoutOption = None,
    cache: CacheOption = True,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score by MMAU's and MMAR's rule. A missing answer counts as wrong."""
    from autagent.commands import evaluating
    from autagent.commands.opening import Equipment

    equipment = Equipment(files or [], whisper, tagger, timeout, cache, device.value)
    contest = evaluating.Contest(policy, reasoner, hearing, strategies or [], shuffle, seed)
    evaluating.evaluate(questions, audio, contest, predictions, out, equipment, as_json)


@app.command()
def train_tagger(
    clips: Annotated[Path, Argument(help="A folder of sound files for each label.")],
    out: Annotated[Path, Option("--out", "-o", metavar="TAGGER", help="A new folder.")],
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a small tagger of your own sounds, for --tagger."""
    from autagent.commands import teaching

    teaching.tagger(clips, out, seed, as_json)


def main() -> None:
    cli.run(app, name="autagent")
