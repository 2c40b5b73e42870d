"""No test touches the user's cache or any data host."""

import json
import os
import sys

import pytest
from hypothesis import settings

from icml26 import log

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\n--no-skips: a test was skipped", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_xdist_setupnodes():
    """There is a worker on every core, so more threads would only wait for each other."""
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and a compressed file's bytes hold the time."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A paper's tests stay on one worker, so that its costly fixtures are made once."""
    for item in items:
        top, second, *_ = item.path.relative_to(config.rootpath).parts
        paper = item.callspec.params.get("paper") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(f"{top}-{paper or second}"))


def pytest_collection_finish():
    """Importing scikit-bio, a peer in MalTree's tests, turns on 64 bits for all of JAX."""
    if jax := sys.modules.get("jax"):
        jax.config.update("jax_enable_x64", False)


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICML26_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ICML26_OFFLINE", "1")
        yield


@pytest.fixture(autouse=True)
def _audible():
    """A command that silences its process must not silence the tests after it."""
    log._quiet = False


@pytest.fixture
def command(capsys):
    """Run a typer app in this process: `command(app, *arguments)` gives (status, out, err)."""
    from icml26 import cli

    def run(app, *arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.run(app, [str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def run(app, command, tmp_path, monkeypatch):
    """The JSON of a command that must succeed, in a new folder. A paper's tests supply `app`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, printed, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(printed)

    return run


@pytest.fixture
def refusal(app, command, tmp_path, monkeypatch):
    """The one line of a command that must fail and write nothing."""
    monkeypatch.chdir(tmp_path)

    def refusal(*arguments):
        before = set(tmp_path.rglob("*"))
        status, printed, error = command(app, *arguments)
        assert (status, printed, set(tmp_path.rglob("*"))) == (1, "", before), error
        return error.splitlines()[-1]

    return refusal
