"""A turn, batched and one call at a time; a large knowledge base; and the referrals."""

import itertools
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from icml26 import log
from icml26.costs import cost_of
from icml26.data import fetch
from icml26.data.texts import ESCONV
from icml26.llm import load_model
from icml26.pinned import SMOLLM_135M
from uka import Agent, KnowledgeBase, Lesson, read_scenarios
from uka.belief import Belief
from uka.defaults import BATCH, Language
from uka.lessons import Contents, write_contents
from uka.safety import Guard

BELIEF = Belief(("The seeker wants advice.", "The seeker wants to be heard."), (-2, -2))
TURNS, LINES, LESSONS = 3, 6, 4000


def turn(agent, dialogue):
    start, lessons = time.perf_counter(), [each.text for each in agent.knowledge.lessons]
    offers = agent.candidates([dialogue], [lessons], [""], 0)
    agent.uncertainties([dialogue], [BELIEF], offers, 0)
    return time.perf_counter() - start, offers


log.silence()
esconv = fetch(ESCONV).folder
test, train = (read_scenarios(esconv / f"{split}.jsonl") for split in ("test", "train"))
with TemporaryDirectory() as scratch:
    folder = Path(scratch)
    knowledge = KnowledgeBase.open(folder / "new.jsonl", create=Language.en)
    agents = [
        Agent(load_model(SMOLLM_135M, "auto", size, cache=False), knowledge) for size in (1, BATCH)
    ]
    dialogues = [each.recorded[:LINES] for each in test if each.recorded[LINES - 1].by_user]
    _, *rows = ([turn(agent, each) for agent in agents] for each in dialogues[: TURNS + 1])
    alone, batched = (sum(row[at][0] for row in rows) / TURNS for at in (0, 1))
    same = sum(first[1] == second[1] for first, second in rows)
    print(f"a turn: {alone:.1f} s one at a time, {batched:.1f} s batched: {alone / batched:.1f}×")
    print(f"the same candidates in {same} of {TURNS} turns", flush=True)

    said = [
        Lesson(first.text[:300], second.text[:300])
        for each in train
        for first, second in itertools.pairwise(each.recorded)
        if first.by_user and not second.by_user
    ]
    for name, lessons in (("a", said[:LESSONS]), ("b", said[LESSONS : 2 * LESSONS])):
        write_contents(folder / f"{name}.jsonl", Contents(Language.en, lessons))
    for line in ("list a.jsonl", "search a.jsonl exams", "merge a.jsonl b.jsonl"):
        cost = cost_of("uka", "knowledge", *line.split(), folder=folder)
        print(f"{line}, {LESSONS:,} lessons each: {cost}", flush=True)

guard, messages = Guard.load(), [line.text for s in test for line in s.recorded if line.by_user]
print(
    f"referred: {sum(map(guard.signals_danger, messages))} of {len(messages):,} seekers' messages"
)
