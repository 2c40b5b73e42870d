"""Dialogues with the belief turn by turn, as a page or as JSON Lines."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from icml26.files import write_atomically
from icml26.pages import render_page
from icml26.records import write_records
from uka.agent import Turn
from uka.defaults import NOTICE, Protocol
from uka.episodes import REFERRED, Episode, summarise
from uka.protocols import RULES
from uka.safety import referral

FORMAT = 1


def turn_fields(turn: Turn) -> dict[str, Any]:
    pairs = zip(turn.belief.hypotheses, turn.belief.chances, strict=True)
    return {**asdict(turn), "belief": [{"hypothesis": text, "chance": p} for text, p in pairs]}


def episode_fields(episode: Episode) -> dict[str, Any]:
    scenario, referred = episode.scenario, episode.ending == REFERRED
    return {
        **{key: getattr(scenario, key) for key in ("id", "situation", "need", "opening")},
        "turns": [
            {**turn_fields(step.turn), "answer": step.reaction.text, "score": step.reaction.score}
            for step in episode.steps
        ],
        "ending": episode.ending,
        "referral": referral(episode.lines[-1].text) if referred else "",
        "score": episode.score,
    }


def write_dialogues(out: Path, protocol: Protocol, played: Mapping[str, Sequence[Episode]]) -> None:
    dialogues = {name: [*map(episode_fields, episodes)] for name, episodes in played.items()}
    if out.suffix.lower() == ".jsonl":
        heading = {"format": FORMAT, "protocol": protocol}
        rows = ({**heading, "method": name, **d} for name, own in dialogues.items() for d in own)
        write_records(out, rows)
        return
    page = render_page(
        "uka",
        "templates/dialogues.html.jinja",
        notice=NOTICE,
        protocol=protocol,
        score=RULES[protocol].score,
        summaries={name: summarise(episodes) for name, episodes in played.items()},
        dialogues=dialogues,
    )
    write_atomically(out, page)
