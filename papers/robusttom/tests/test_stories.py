import itertools
import random

import pytest
from PIL import Image

from robusttom import audit_items, read_items
from robusttom.items import write_items
from robusttom.stories.corpus import PARTS, Part
from robusttom.stories.sampling import draw_plot, draw_puzzles
from robusttom.stories.world import Move, Passage, Plot, Puzzle


def kripke_belief(plot, chain):
    """By dynamic epistemic logic. A world is a place, and the world that each agent believes in.

    A move has three events: the real one, the one that the room sees, and nothing happening.
    """
    worlds = [(plot.start, dict.fromkeys(plot.agents, 0))]
    real, public, nothing = range(3)
    actual, inside = 0, set(plot.agents)
    for event in plot.events:
        if isinstance(event, Passage):
            (inside.add if event.returns else inside.remove)(event.agent)
            continue

        def seen_as(agent, happening, event=event):
            if happening == real and event.peeks and agent == event.outsider:
                return real
            return public if happening != nothing and agent in inside else nothing

        worlds = [
            (
                place if happening == nothing else event.place,
                {a: 3 * views[a] + seen_as(a, happening) for a in plot.agents},
            )
            for place, views in worlds
            for happening in range(3)
        ]
        actual = 3 * actual + real
    for agent in chain:
        actual = worlds[actual][1][agent]
    return worlds[actual][0]


def test_beliefs_to_order_four_are_those_of_a_kripke_model():
    rng = random.Random(0)
    for _ in range(60):
        plot = draw_plot(rng, "house", prone=False)
        assert plot.is_possible()
        for order in range(5):
            for chain in itertools.permutations(plot.agents, order):
                assert plot.belief(chain) == kripke_belief(plot, chain)


def test_a_peek_is_known_to_the_peeker_alone_and_a_lie_depends_on_belief():
    events = (Passage("Ann", False), Move("Bob", "jar", "Ann", peeks=True))
    plot = Plot(("Ann", "Bob"), "key", "box", events)
    assert [plot.belief(c) for c in (["Ann"], ["Ann", "Bob"], ["Bob", "Ann"])] == [
        "jar",
        "jar",
        "box",
    ]
    (napped,) = plot.edits()
    assert [Puzzle(p, ("Ann",), "box").solution for p in (plot, napped)] == ["mislead", "help"]


@pytest.mark.parametrize("name", PARTS)
def test_every_clean_part_passes_the_audit(name):
    assert audit_items(PARTS[name].items(name, 300, seed=1)).verdict == "free"


def test_the_prone_variant_has_hi_toms_shortcut():
    found = audit_items(PARTS["higher-orders"].items("prone", 200, 0, prone=True))
    assert found.verdict == "prone"
    assert {p.rule.name: p.accuracy for p in found.findings[0].probes}[
        "when the outermost agent last left"
    ] == 1


@pytest.mark.parametrize("pictured", [False, True])
def test_splits_and_their_twins_share_no_template(pictured):
    def templates(split):
        draws = draw_puzzles(random.Random(0), (1, 2), split, twins=True, pictured=pictured)
        plots = [puzzle.plot for drawn in itertools.islice(draws, 300) for puzzle in drawn]
        return {plot.pictured_template() if pictured else plot.template() for plot in plots}

    assert not templates("train") & (templates("test") | templates("validation"))


def test_a_twin_differs_in_its_answer_and_at_most_two_lines(stories):
    named = {item.id: item for item in stories}
    twins = [item for item in stories if item.twin_of]
    assert len(twins) > 20
    for twin in twins:
        first = named[twin.twin_of]
        assert (twin.question, twin.choices, twin.group) == (
            first.question,
            first.choices,
            first.group,
        )
        assert twin.answer != first.answer
        lines = zip(twin.story.splitlines(), first.story.splitlines(), strict=True)
        assert sum(a != b for a, b in lines) in (1, 2)


def test_cues_are_about_those_asked_and_traces_end_in_the_belief(stories):
    for item in stories:
        assert all(item.story[a:b].split()[0] in item.question for a, b in item.cues)
        if item.type == "belief":
            assert item.trace.endswith(f"So {item.solution}")
    assert sum(len(item.cues) for item in stories) > len(stories)


def test_frames_differ_where_the_plot_does_and_their_folder_can_move(tmp_path):
    items = Part("test", twins=True).items("x", 10, 0, frames=tmp_path / "old" / "frames")
    write_items(tmp_path / "old" / "items.jsonl", items)
    (tmp_path / "old").rename(tmp_path / "new")
    moved = {item.id: item for item in read_items(tmp_path / "new" / "items.jsonl")}

    def pixels(item):
        return [Image.open(path).tobytes() for path in item.images]

    twins = [item for item in moved.values() if item.twin_of]
    assert twins
    assert all(pixels(twin) != pixels(moved[twin.twin_of]) for twin in twins)
