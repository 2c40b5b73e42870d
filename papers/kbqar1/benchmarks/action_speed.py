"""The SPARQL of every step of the embedded questions, in our store and in rdflib."""

import tempfile
import time
from pathlib import Path

import rdflib

from icml26 import log
from kbqar1 import KnowledgeBase, load_files, read_questions
from kbqar1.actions import to_actions
from kbqar1.environment import Environment
from kbqar1.graph.backends import Embedded, Rows, Term
from kbqar1.graph.triples import read_triples
from kbqar1.world_questions import GRAPH_FILE, write_world


class Rdflib:
    def __init__(self, path):
        text = "".join(f"{quad} .\n" for quad in read_triples(path))
        self.graph = rdflib.Graph().parse(data=text, format="nt")

    def select(self, query):
        def term(node):
            return Term(str(node), str(node.datatype) if isinstance(node, rdflib.Literal) else None)

        return Rows([tuple(map(term, row)) for row in self.graph.query(query)])


def timed(kb, programs):
    """No query is answered from an earlier question's."""
    start, said = time.perf_counter(), []
    for actions in programs:
        kb.select.cache_clear()
        environment = Environment(kb, [], None, terse=True)
        said += [environment.act(str(action)) for action in actions]
    return time.perf_counter() - start, said


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    write_world(folder)
    manifest = load_files([folder / GRAPH_FILE], folder / "kb")
    programs = [to_actions(q.form, [])[0] for q in read_questions(folder / "test.jsonl")]
    backends = Embedded(folder / "kb" / "store"), Rdflib(folder / GRAPH_FILE)
    (ours, said), (theirs, same) = (
        timed(KnowledgeBase(manifest, b, None), programs) for b in backends
    )
    assert said == same

cells = [f"{1000 * seconds / len(said):.2f} ms" for seconds in (ours, theirs)]
log.print_table(
    ["actions", "Oxigraph", "rdflib", "speed-up"],
    [[str(len(said)), *cells, f"{theirs / ours:.0f}×"]],
)
