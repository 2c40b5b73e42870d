"""A puzzle as an item: in words or as frames, with its anchor cues and a reasoning trace."""

import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from robusttom.items import Item, Span
from robusttom.stories.frames import Album
from robusttom.stories.world import Move, Puzzle

LEGEND = "The rows show its place, and who is in the room, peeks unnoticed, or is away."


def tell(
    draws: Iterable[list[Puzzle]],
    count: int,
    rng: random.Random,
    name: str,
    frames: Path | None = None,
) -> list[Item]:
    """`count` items and their twins. With `frames`, the stories are pictures in that folder."""
    items, album = [], Album(frames) if frames else None
    for number, (puzzle, *twins) in enumerate(itertools.islice(draws, count), 1):
        story = f"{name}-{number}"
        choices = ["help", "mislead"] if puzzle.claim else puzzle.plot.places
        rng.shuffle(choices)
        items.append(first := _item(story, puzzle, tuple(choices), album))
        for twin in twins:
            told = _item(f"{story}-twin", twin, first.choices, album)
            items.append(replace(told, twin_of=story, group=story))
    return items


def _item(name: str, puzzle: Puzzle, choices: tuple[str, ...], album: Album | None) -> Item:
    plot, chain = puzzle.plot, puzzle.chain
    story, cues = (LEGEND, ()) if album else _story(puzzle)
    if puzzle.claim:
        listener = next(agent for agent in plot.agents if agent != chain[0])
        story += f"\n{chain[0]} tells {listener} that it is in the {puzzle.claim}."
        question = f"What does {chain[0]} mean to do?"
    elif chain:
        nested = "".join(f" {agent} thinks" for agent in chain[1:])
        question = f"Where does {chain[0]} think{nested} the {plot.thing} is?"
    else:
        question = f"Where is the {plot.thing} really?"
    return Item(
        id=name,
        story=story,
        question=question,
        choices=choices,
        answer=choices.index(puzzle.solution),
        group=name,
        type="intention" if puzzle.claim else "belief" if chain else "reality",
        order=len(chain),
        cues=cues,
        trace=_trace(puzzle, pictured=bool(album)),
        images=album.frames_of(plot) if album else (),
    )


def _story(puzzle: Puzzle) -> tuple[str, tuple[Span, ...]]:
    """Cues are the comings and goings of those asked about, and the outermost's peeks and naps."""
    plot, chain, cues = puzzle.plot, puzzle.chain, []
    *others, last = plot.agents
    text = f"1 {', '.join(others)} and {last} see the {plot.thing} in the {plot.start}."
    for number, event in enumerate(plot.events, 2):
        text += f"\n{number} "
        if isinstance(event, Move):
            text += f"{event.mover} moves the {plot.thing} to the {event.place}"
            if not event.outsider:
                text += "."
                continue
            text += " while "
            clause = f"{event.outsider} {'peeks unnoticed' if event.peeks else 'naps outside'}"
            matters = event.outsider in chain[:1]
        else:
            clause = f"{event.agent} {'returns' if event.returns else 'leaves'}"
            matters = event.agent in chain
        if matters:
            cues.append((len(text), len(text) + len(clause)))
        text += f"{clause}."
    return text, tuple(cues)


def _trace(puzzle: Puzzle, pictured: bool) -> str:
    notes = enumerate(_notes(puzzle, pictured), 1)
    lines = [f"{number} {note}" for number, note in notes]
    ending = f" and says {puzzle.claim}" if puzzle.claim else ""
    return ".\n".join([*lines, f"So {puzzle.plot.belief(puzzle.chain)}{ending}"])


def _notes(puzzle: Puzzle, pictured: bool) -> Iterator[str]:
    """A note on each line or frame: whom it concerns, and whether the whole chain knows a move."""
    plot, chain = puzzle.plot, puzzle.chain
    yield f"{plot.start} seen"
    for event, present in plot.steps():
        if isinstance(event, Move):
            peeked = " peeked" if event.peeks and event.outsider in chain[:1] else ""
            known = event.is_known_to(chain, present)
            yield f"{event.place}{peeked} {'seen' if known else 'missed'}"
        elif not pictured:
            state = "back" if event.returns else "away"
            yield f"{event.agent} {state if event.agent in chain else 'irrelevant'}"
