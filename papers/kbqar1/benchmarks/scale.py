"""Loading half a million triples and five million, and the time of each action on them."""

import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from icml26 import log
from icml26.costs import cost_of
from kbqar1 import KnowledgeBase
from kbqar1.environment import Environment
from kbqar1.gate import Gate
from kbqar1.linking import link

SIZES = [int(size) for size in sys.argv[1:]] or [500_000, 5_000_000]
STEPS = {
    "one hop": "Find_relation [ e1 | home ]",
    "two hops": "Find_relation [ expression1 | ^home ]",
    "three hops": "Find_relation [ expression1 | knows ]",
    "Order": "Order [ MAX | expression1 | income ]",
    "a refused relation": "Find_relation [ expression1 | altitude ]",
    "Compare": "Compare [ gt | income | 50000 ]",
    "Merge": "Merge [ expression1 | expression2 ]",
    "Time_constraint": "Time_constraint [ born | 1980 ]",
    "Count": "Count [ expression1 ]",
}
rng, gate = random.Random(0), Gate()


def write_people(path, people):
    """Five triples a person, and a hundred people a town."""
    with path.open("w") as file:
        for number in range(people):
            for relation, target in (
                ("home", f"Town T{rng.randrange(people // 100)}"),
                ("knows", f"Citizen C{rng.randrange(people)}"),
                ("income", rng.randrange(100_000)),
                ("born", f"{rng.randrange(1930, 2010)}-01-01"),
                ("type", "person"),
            ):
                file.write(f"Citizen C{number}\t{relation}\t{target}\n")


def measure(size, folder):
    write_people(folder / "people.tsv", size // 5)
    column = {"load": str(cost_of("kbqar1", "load", "people.tsv", "-o", "kb", folder=folder))}
    kb, seconds = KnowledgeBase.open(folder / "kb"), {name: [] for name in ("linking", *STEPS)}
    for _ in range(9):
        kb.select.cache_clear()
        start = time.perf_counter()
        links = link(f"Who lives near Citizen C{rng.randrange(size // 5)}?", kb)
        environment = Environment(kb, links, gate)
        for name in seconds:
            if name in STEPS:
                assert ("error" in environment.act(STEPS[name])) == ("refused" in name), name
            seconds[name].append(-start + (start := time.perf_counter()))
    return column | {name: f"{1000 * median(times):.1f} ms" for name, times in seconds.items()}


columns = []
for size in SIZES:
    with tempfile.TemporaryDirectory() as scratch:
        columns.append(measure(size, Path(scratch)))
rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
log.print_table(["triples", *(f"{size:,}" for size in SIZES)], rows)
