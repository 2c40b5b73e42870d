"""A SPARQL endpoint on the loopback interface, which can misbehave as Virtuoso does."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyoxigraph as ox
import pytest

from icml26.errors import UserError
from kbqar1 import KnowledgeBase, load_endpoint, parse
from kbqar1.environment import Environment
from kbqar1.linking import link

TURTLE = """
@prefix : <http://rdf.freebase.com/ns/> .
:m.01 :type.object.name "Isle of Man"@en, "Man"@de ; :location.country.capital :m.02 .
:m.02 :type.object.name "Douglas"@en ; :type.object.type :location.citytown .
"""
CAPITAL = "Find_relation [ m.01 | location.country.capital ]"


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """The knowledge base, and a list of faults, each of which spoils one reply."""
    store, faults, ended = ox.Store(), [], threading.Event()
    store.load(TURTLE, ox.RdfFormat.TURTLE)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            body = store.query(form["query"][0]).serialize(format=ox.QueryResultsFormat.JSON)
            fault = faults.pop(0) if faults else {}
            if fault.get("hang"):
                ended.wait()
                return
            self.send_response(fault.get("status", 200))
            for header in {"Retry-After": "0", **fault.get("headers", {})}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(fault.get("body", body))

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        load_endpoint(f"http://127.0.0.1:{server.server_port}/sparql", tmp_path / "kb", timeout=2)
        yield KnowledgeBase.open(tmp_path / "kb"), faults
        ended.set()
        server.shutdown()


def test_freebase_is_linked_and_queried_by_its_own_names(remote):
    kb, faults = remote
    faults.append({"status": 503})
    environment = Environment(kb, link("what is the capital of the isle of man?", kb), None)
    actions = (
        "Find_relation [ e1 | location.country.capital ] Merge [ expression1 | location.citytown ]"
    )
    assert environment.act(actions).endswith("expression1 : 1 found: m.02 (Douglas)")


@pytest.mark.parametrize("header", [{"X-SPARQL-MaxRows": "1"}, {"X-SQL-State": "S1TAT"}])
def test_a_cut_reply_is_marked_and_a_cut_count_refused(remote, header):
    kb, faults = remote
    faults += [{"headers": header}] * 2
    assert kb.execute(parse("(JOIN (R location.country.capital) m.01)")).partial
    with pytest.raises(UserError, match="before it had counted"):
        kb.execute(parse("(COUNT location.citytown)"))


@pytest.mark.parametrize(
    ("fault", "feedback"),
    [
        ({"hang": True}, "took more than 2 s"),
        ({"status": 500, "body": b"Virtuoso S1T00 Error SR171: Transaction timed out"}, "SR171"),
        ({"body": b'{"head": {"vars": ["x"]}, "results": {"bindings": [{"x'}, "broke off"),
    ],
)
def test_a_failed_query_is_feedback_and_can_be_tried_again(remote, fault, feedback):
    kb, faults = remote
    faults.append(fault)
    environment = Environment(kb, [], None)
    assert feedback in environment.act(CAPITAL)
    assert "Douglas" in environment.act(CAPITAL)


def test_a_page_that_is_no_endpoint_stops_the_run(remote):
    kb, faults = remote
    faults.append({"body": b"<html>Please sign in</html>"})
    with pytest.raises(UserError, match="does not answer with SPARQL results"):
        Environment(kb, [], None).act(CAPITAL)
