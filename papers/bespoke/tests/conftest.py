import pytest

from bespoke.benchmark import CRITERIA
from bespoke.cli import app as bespoke_app
from bespoke.example import write_example
from bespoke.layouts import load_benchmark


@pytest.fixture
def app():
    return bespoke_app


@pytest.fixture(autouse=True)
def _no_earlier_replies(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    write_example(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.fixture(scope="session")
def benchmark(demo):
    return load_benchmark(demo)


@pytest.fixture
def verdict():
    """A judge's eight lines, with these four scores."""

    def written(*scores):
        pairs = zip(CRITERIA.values(), scores, strict=True)
        return "\n".join(f"{name} Score: {n}\n{name} Feedback: Fine." for name, n in pairs)

    return written
