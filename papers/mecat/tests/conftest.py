import json

import pytest

from icml26.pinned import MINILM
from mecat_bench import Scorer
from mecat_bench.references import read_references


@pytest.fixture(scope="session")
def scorer():
    return Scorer.load(MINILM, device="cpu")


@pytest.fixture(scope="session")
def entries():
    """Four real clips of each domain."""
    everything = read_references("mecat-captions")
    domains = sorted({entry.domain for entry in everything.entries})
    return [entry for domain in domains for entry in everything.within([domain]).entries[:4]]


@pytest.fixture
def mecat(command, monkeypatch, tmp_path):
    """Run the command in an empty folder. With --json, what it printed comes back parsed."""
    from mecat_bench.cli import app

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MECAT_ENCODER", MINILM)

    def run(*arguments):
        status, out, err = command(app, *arguments)
        return status, json.loads(out) if "--json" in arguments and not status else out, err

    return run


@pytest.fixture
def refused(mecat):
    """Run a command that must fail with one line, and return the line."""

    def run(*arguments):
        status, out, err = mecat(*arguments)
        *before, last = err.splitlines()
        assert (status, out, last[:7]) == (1, "", "error: "), err
        assert all(line.startswith(("warning: ", "resuming: ")) for line in before), err
        return last

    return run
