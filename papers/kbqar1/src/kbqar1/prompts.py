"""What an agent is shown. A saved policy depends on this wording."""

from kbqar1.actions import SIGNATURES
from kbqar1.episodes import Episode, Rules, Task
from kbqar1.sexpr import Entity, show

SCHEMA_SHOWN = 60
INSTRUCTIONS = """Answer the question by querying a knowledge graph. The actions are:
{actions}
Find_relation from an entity opens expression1, then expression2 and so on, and so does Compare.
Any other action changes the expression that it names first; Time_constraint changes the latest.
Write ^relation to follow a relation backwards. Call entities and values e1, v1 and so on.
{protocol}"""
MANY_TURNS = """Each turn, reason briefly inside <think> </think>. Then either act, and wait for \
the <information>, or answer with the expression that holds the result. For example:
<think> I need the author of e1. </think> <action> Find_relation [ e1 | author ] </action>
<information> expression1 : 1 found: mary_shelley (Mary Shelley) </information>
<think> That is the author. </think> <answer> expression1 </answer>"""
ONE_TURN = """Reason briefly inside <think> </think>, then write all the actions at once inside \
<action> </action>. The last expression is your answer."""


def instructions(rules: Rules) -> str:
    actions = "\n".join(f"{name} [ {signature} ]" for name, signature in SIGNATURES.items())
    return INSTRUCTIONS.format(
        actions=actions, protocol=ONE_TURN if rules.single_turn else MANY_TURNS
    )


def with_handles(task: Task) -> str:
    """The question with each mention replaced by its handle, and any unmentioned ones after it."""
    text, spans = task.question.text, sorted({k.span for k in task.links if k.span and k.span[1]})
    pieces, read = [], 0
    for span in spans:
        handles = [each.handle for each in task.links if each.span == span]
        pieces += [text[read : span[0]], *handles[:1]]
        read = max(read, span[1])
    unplaced = [each.handle for each in task.links if not each.span]
    spaced = " ".join([*pieces, text[read:], *unplaced]).casefold()
    return " ".join(spaced.replace("’", "'").replace("?", " ?").replace(",", " ,").split())


def opening(task: Task, rules: Rules) -> str:
    if rules.terse:
        return f"<{'once' if rules.single_turn else 'question'}> {with_handles(task)}"
    manifest, lines = task.kb.manifest, []
    for title, names in (("Relations", manifest.relations), ("Classes", manifest.classes)):
        if 0 < len(names) <= SCHEMA_SHOWN:
            lines.append(f"{title}: {' '.join(names)}")
    for each in task.links:
        label = f" ({task.kb.label(each.target)})" if isinstance(each.target, Entity) else ""
        lines.append(f"{each.handle} = {show(each.target)}{label}")
    return "\n".join([*lines, f"Question: {task.question.text}"])


def shown_before(episode: Episode, turn: int, hinted: bool = True) -> str:
    """The question or the last observation, and then the turn's hint."""
    text = (
        f" <information> {episode.turns[turn - 1].observation} </information>"
        if turn
        else opening(episode.task, episode.rules)
    )
    if not (hinted and turn < len(episode.hints)):
        return text
    advice = "" if episode.rules.terse else " Reason your way to this, and do not mention the hint."
    return f"{text} <hint> {episode.hints[turn]} </hint>{advice}"
