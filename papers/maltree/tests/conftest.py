import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from maltree.cli import app
from maltree.distances import Matrix
from maltree.samples import Samples
from maltree.tree import Tree


@pytest.fixture(scope="session")
def random_tree():
    """`random_tree(n, seed)`: a random shape with random positive lengths."""

    def make(size, seed=0):
        random, roots = np.random.default_rng(seed), list(range(size))
        parent = np.full(2 * size - 1, -1)
        for node in range(size, 2 * size - 1):
            for _ in range(2):
                parent[roots.pop(random.integers(len(roots)))] = node
            roots.append(node)
        length = np.append(random.uniform(0.1, 1, 2 * size - 2), 0)
        return Tree([f"s{leaf}" for leaf in range(size)], parent, length)

    return make


@pytest.fixture(scope="session")
def paths():
    """`paths(tree)`: the matrix of path lengths, with the leaves sorted by name."""
    return lambda tree: np.array(list(tree.path_lengths(np.argsort(tree.names))))


@pytest.fixture(scope="session")
def additive():
    """`additive(tree)`: samples whose distances are the tree's path lengths."""
    return lambda tree: Samples.of(tree.names, Matrix.from_square(np.array([*tree.path_lengths()])))


@pytest.fixture
def maltree(command, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its JSON. `.fails` returns its error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, out, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(out)

    def fails(*arguments):
        status, _, error = command(app, *arguments)
        assert status == 1
        assert error.count("error: ") == 1
        assert error.splitlines()[-1].startswith("error: ")
        return error.splitlines()[-1]

    run.fails = fails
    return run


@pytest.fixture
def server():
    """`server(answer)` starts a loopback server; `answer(request, body)` gives (status, JSON)."""
    started = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, reply = answer(
                    self, self.rfile.read(int(self.headers["Content-Length"] or 0))
                )
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        started.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=started[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{started[-1].server_port}"

    yield start
    for running in started:
        running.shutdown()
        running.server_close()
