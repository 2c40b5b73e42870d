"""Draws puzzles: with a shortcut, or with every shortcut that we could think of held down."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from robusttom.stories.world import Move, Passage, Plot, Puzzle

Split = Literal["train", "validation", "test"]

NAMES = ("Ann", "Bob", "Cat", "Dan", "Eve", "Fay")
DOMAINS = {
    "house": (("key", "coin"), ("box", "jar", "bag", "tin", "drawer", "basket")),
    "office": (("stamp", "pen"), ("desk", "safe", "folder", "locker", "cabinet", "envelope")),
    "garden": (("glove", "seed"), ("pot", "shed", "bucket", "sack", "barrow", "crate")),
    "ship": (("map", "compass"), ("chest", "barrel", "cabin", "hold", "trunk", "dinghy")),
}
FAMILIAR, UNSEEN = ("house", "office", "garden"), ("ship",)
AGENTS, MOVES = 4, 3
LEEWAY = 0.14
"""How far above chance a guess may stay. The audit flags 0.2."""
PATIENCE = 300


def split_of(plot: Plot, pictured: bool) -> Split:
    tenth = zlib.crc32((plot.pictured_template() if pictured else plot.template()).encode()) % 10
    return "test" if tenth < 2 else "validation" if tenth == 2 else "train"


def draw_plot(rng: random.Random, domain: str, prone: bool) -> Plot:
    """In a shortcut-prone plot, as in Hi-ToM, nobody comes back and nobody peeks."""
    things, places = DOMAINS[domain]
    agents, (start, *stops) = rng.sample(NAMES, AGENTS), rng.sample(places, MOVES + 1)
    passages = rng.randint(3, 4 if prone else 5)
    inside, outside = rng.sample(agents, AGENTS), list[str]()
    events: list[Passage | Move] = []
    for moves in rng.sample([True] * MOVES + [False] * passages, MOVES + passages):
        if moves:
            outsider = rng.choice(outside) if outside and not prone and rng.random() < 0.6 else ""
            peeks = bool(outsider) and rng.random() < 0.5
            events.append(Move(rng.choice(inside), stops.pop(), outsider, peeks))
        elif outside and not prone and (len(inside) == 1 or rng.random() < 0.5):
            inside.append(outside.pop(rng.randrange(len(outside))))
            events.append(Passage(inside[-1], True))
        elif len(inside) > 1 or not stops:
            outside.append(inside.pop(rng.randrange(len(inside))))
            events.append(Passage(outside[-1], False))
    return Plot(tuple(agents), rng.choice(things), start, tuple(events))


def _ask(rng: random.Random, plot: Plot, order: int | None, prone: bool) -> Puzzle:
    chain = rng.sample(plot.agents, 1 if order is None else order)
    if prone:  # the outermost agent is the first of them to go
        gone = [event.agent for event in plot.events if isinstance(event, Passage)]
        chain.sort(key=[*gone, *plot.agents].index)
    if order is not None:
        return Puzzle(plot, tuple(chain))
    belief = plot.belief(chain)
    lie = rng.choice([place for place in plot.places if place != belief])
    return Puzzle(plot, tuple(chain), rng.choice([belief, lie]))


def _lucky_guesses(puzzle: Puzzle) -> list[str]:
    """Which ways of guessing, none of which follows a belief, give the solution."""
    plot, chain, solution = puzzle.plot, puzzle.chain, puzzle.solution
    guesses = {f"place {number}": place for number, place in enumerate(plot.places)}
    for role, agents in (("outer", chain[:1]), ("inner", chain[-1:]), ("any", chain)):
        place, exits, named = plot.start, [], plot.start
        for event in plot.events:
            if isinstance(event, Move):
                place = event.place
                named = place if event.mover in agents or event.outsider in agents else named
            elif event.agent in agents and not event.returns:
                exits.append(place)
        exits = exits or [place]
        guesses |= {f"{role} first": exits[0], f"{role} last": exits[-1], f"{role} named": named}
    if puzzle.claim:
        guesses = {k: "help" if v == puzzle.claim else "mislead" for k, v in guesses.items()}
        guesses |= {"help": "help", "mislead": "mislead"}
    return [way for way, guess in guesses.items() if guess == solution]


class _Tally:
    """How often each way of guessing has been right, on the puzzles of one sort."""

    def __init__(self) -> None:
        self.count, self.right = 0, Counter[str]()

    def admit(self, puzzles: Sequence[Puzzle], anyway: bool) -> bool:
        lucky = Counter(way for puzzle in puzzles for way in _lucky_guesses(puzzle))
        chance = 1 / 2 if puzzles[0].claim else 1 / (MOVES + 1)
        most = (chance + LEEWAY) * (self.count + len(puzzles)) + len(puzzles)
        if not anyway and any(self.right[way] + lucky[way] > most for way in lucky):
            return False
        self.count += len(puzzles)
        self.right.update(lucky)
        return True


def draw_puzzles(
    rng: random.Random,
    orders: Sequence[int | None],
    split: Split,
    domains: Sequence[str] = FAMILIAR,
    prone: bool = False,
    twins: bool = False,
    pictured: bool = False,
) -> Iterator[list[Puzzle]]:
    """Without end, and each order in turn; None asks about an intention.

    With `twins`, a puzzle is followed by a copy in which one edit changes the solution, if one can.
    """
    tallies: dict[int | None, _Tally] = defaultdict(_Tally)
    while True:
        for order in orders:
            for attempt in range(PATIENCE, -1, -1):
                while (
                    split_of(plot := draw_plot(rng, rng.choice(domains), prone), pictured) != split
                ):
                    pass
                drawn = [puzzle := _ask(rng, plot, order, prone)]
                edited = [replace(puzzle, plot=each) for each in plot.edits()] if twins else []
                edited = [
                    e
                    for e in edited
                    if (split_of(e.plot, pictured) == "train") == (split == "train")
                ]
                if flipped := [each for each in edited if each.solution != puzzle.solution]:
                    drawn.append(rng.choice(flipped))
                if prone or order == 0 or tallies[order].admit(drawn, anyway=not attempt):
                    break
            yield drawn
