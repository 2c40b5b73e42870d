"""The `uka` command's arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from uka.defaults import NOTICE, Action, Language, Method, Protocol, Rule

ScenariosArgument = Annotated[
    Path, Argument(metavar="SCENARIOS", help="ESConv, ExTES, Sentient Eval's profiles or your own.")
]
KnowledgeArgument = Annotated[
    str, Argument(metavar="KB", help="A knowledge base, or the name of one left by `reproduce`.")
]
ModelOption = Annotated[
    str, Option("--model", "-m", help="The agent's: openai:<model>, a hub id or a folder.")
]
UserOption = Annotated[
    str | None, Option(help="The model that plays the user.  [default: --model]")
]
CriticOption = Annotated[str | None, Option(help="The model that scores.  [default: --user]")]
ProtocolOption = Annotated[
    Protocol | None, Option(help="[default: sentient if every scenario has a need, else esconv]")
]
LanguageOption = Annotated[Language | None, Option(help="[default: that of the scenarios]")]
EmbedderOption = Annotated[
    str | None,
    Option("--encoder", help="A sentence encoder.  [default: a MiniLM for the language]"),
]
RuleOption = Annotated[Rule, Option(help="The signs of the paper's figure, or of its code.")]
TurnsOption = Annotated[int | None, Option(min=1, help="At most.  [default: 8; sentient, 9]")]
LimitOption = Annotated[int | None, Option(min=1, help="Use only so many scenarios.")]
SkipOption = Annotated[int, Option(min=0, help="Leave out the first so many scenarios.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]

app = cli.paper_app("uka", f"A support dialogue agent that learns what users need. {NOTICE}")


@app.command()
def example(folder: Path, as_json: JsonOption = False) -> None:
    """Write a few model-written scenarios, to train and to test."""
    from uka.commands import playing

    playing.example(folder, as_json)


@app.command()
def learn(
    scenarios: ScenariosArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="KB", help="A .jsonl to make or add to.")],
    model: ModelOption,
    user: UserOption = None,
    critic: CriticOption = None,
    method: Method = Method.uka,
    rule: RuleOption = Rule.figure,
    protocol: ProtocolOption = None,
    language: LanguageOption = None,
    embedder: EmbedderOption = None,
    turns: TurnsOption = None,
    limit: LimitOption = None,
    skip: SkipOption = 0,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Learn lessons from dialogues with simulated users. Run it again to resume."""
    from uka.commands import playing

    cast = playing.Cast(model, user, critic, embedder, device.value)
    plan = playing.Plan(protocol, language, rule, turns, skip, limit, seed, assignments or [])
    playing.learn(scenarios, out, method, cast, plan, as_json)


@app.command()
def evaluate(
    scenarios: ScenariosArgument,
    model: ModelOption,
    knowledge: Annotated[str | None, Option(metavar="KB", help="It stays frozen.")] = None,
    methods: Annotated[
        list[Method] | None, Option("--method", help="Repeatable.  [default: uka and plain]")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The dialogues: a .html page, or .jsonl.")
    ] = None,
    user: UserOption = None,
    critic: CriticOption = None,
    rule: RuleOption = Rule.figure,
    protocol: ProtocolOption = None,
    language: LanguageOption = None,
    embedder: EmbedderOption = None,
    turns: TurnsOption = None,
    limit: LimitOption = None,
    skip: SkipOption = 0,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Score dialogues with simulated users, whose need the agent cannot see."""
    from uka.commands import playing

    cast = playing.Cast(model, user, critic, embedder, device.value)
    plan = playing.Plan(protocol, language, rule, turns, skip, limit, seed, assignments or [])
    chosen = methods or [Method.uka, Method.plain]
    playing.evaluate(scenarios, knowledge, chosen, out, cast, plan, as_json)


@app.command()
def chat(
    knowledge: KnowledgeArgument,
    model: ModelOption,
    explain: Annotated[
        bool, Option("--explain", help="Show the beliefs, the candidates and the lessons used.")
    ] = False,
    rule: RuleOption = Rule.figure,
    embedder: EmbedderOption = None,
    assignments: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Talk with the agent, a message a line. Nothing is learnt or stored."""
    from uka.commands import talking

    changes = [f"rule={rule}", *(assignments or ())]
    talking.chat(knowledge, model, embedder, changes, explain, seed, device.value, as_json)


@app.command()
def knowledge(
    action: Action,
    base: KnowledgeArgument,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[WHAT]...", help="A situation to search, ids to remove, KBs to merge in."
        ),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many a search shows.")] = 5,
    embedder: EmbedderOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """List, search, remove or merge lessons."""
    from uka.commands import curating

    curating.curate(action, base, words or [], top, embedder, device.value, as_json)


def main() -> None:
    cli.run(app, name="uka")
