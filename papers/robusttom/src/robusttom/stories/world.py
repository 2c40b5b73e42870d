"""People come and go while a thing is moved between closed places. Who believes what?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

Chain = Sequence[str]
"""(a, b, c) asks where a thinks that b thinks that c thinks the thing is. No name repeats."""


class Passage(NamedTuple):
    agent: str
    returns: bool


class Move(NamedTuple):
    mover: str
    place: str
    outsider: str = ""
    """Someone outside the room, who either peeks unnoticed or naps."""
    peeks: bool = False

    def is_known_to(self, chain: Chain, present: frozenset[str]) -> bool:
        """Those present see the move and each other. Who peeks sees them, and is not seen."""
        unseen = bool(chain) and self.peeks and chain[0] == self.outsider
        return present.issuperset(chain[unseen:])


@dataclass(frozen=True)
class Plot:
    """It begins with all the agents seeing the thing at `start`."""

    agents: tuple[str, ...]
    thing: str
    start: str
    events: tuple[Passage | Move, ...]

    def steps(self) -> Iterator[tuple[Passage | Move, frozenset[str]]]:
        """Each event, with who is in the room after it."""
        present = frozenset(self.agents)
        for event in self.events:
            if isinstance(event, Passage):
                present ^= {event.agent}
            yield event, present

    @property
    def places(self) -> list[str]:
        return [self.start, *(event.place for event in self.events if isinstance(event, Move))]

    def belief(self, chain: Chain) -> str:
        place = self.start
        for event, present in self.steps():
            if isinstance(event, Move) and event.is_known_to(chain, present):
                place = event.place
        return place

    def template(self) -> str:
        """Who comes, goes and moves, whatever their names. Counterfactuals share it."""
        passing = [event.agent for event in self.events if isinstance(event, Passage)]
        moving = [event.mover for event in self.events if isinstance(event, Move)]
        roles = list(dict.fromkeys(passing + moving))
        return "-".join("".join(str(roles.index(a)) for a in each) for each in (passing, moving))

    def pictured_template(self) -> str:
        """All that its frames show, but for the names: where each agent is during each move."""
        moves = [(event, present) for event, present in self.steps() if isinstance(event, Move)]
        tracks = (
            "".join(
                "r" if agent in present else "w" if move.peeks and agent == move.outsider else "a"
                for move, present in moves
            )
            for agent in self.agents
        )
        return "-".join(sorted(tracks))

    def edits(self) -> Iterator["Plot"]:
        """The possible plots in which a peek and a nap, or a passage and a move, change places."""
        for at, event in enumerate(self.events):
            before, after = self.events[:at], self.events[at + 1 :]
            if isinstance(event, Move) and event.outsider:
                changed = event._replace(peeks=not event.peeks)
                yield replace(self, events=(*before, changed, *after))
            if after and type(after[0]) is not type(event):
                swapped = replace(self, events=(*before, after[0], event, *after[1:]))
                if swapped.is_possible():
                    yield swapped

    def is_possible(self) -> bool:
        return all(
            event.mover in present and event.outsider not in present
            for event, present in self.steps()
            if isinstance(event, Move)
        )


@dataclass(frozen=True)
class Puzzle:
    """A plot and what is asked of it: a belief, or with `claim` the intention behind that."""

    plot: Plot
    chain: tuple[str, ...]
    claim: str = ""
    """Where the chain's one agent tells a listener that the thing is."""

    @property
    def solution(self) -> str:
        belief = self.plot.belief(self.chain)
        return ("help" if belief == self.claim else "mislead") if self.claim else belief
