"""What every folder in papers/ must hold, and which way its imports run."""

import ast
import pkgutil
import subprocess
import sys

import pytest
from repository import ALL_PAPERS, PAPERS, ROOT, folder, package, pyproject

from icml26 import catalogue
from icml26.harness import load_results
from icml26.recording import regenerated_readmes

FRAMEWORKS = {"torch", "jax", "transformers", "numba", "sklearn", "scipy", "matplotlib", "pandas"}


def imports(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: use absolute imports"
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


def within(names, *modules):
    return {name for name in names for module in modules if f"{name}.".startswith(f"{module}.")}


def loaded_by(code):
    script = f"import sys, atexit; atexit.register(lambda: print('\\n', *sys.modules)); {code}"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("paper", ALL_PAPERS)
class TestEveryPaper:
    def test_its_folder_is_complete(self, paper):
        for pattern in (
            "README.md",
            "LICENSE",
            "tests/test_*.py",
            "benchmarks/*.py",
            "benchmarks/peers.txt",
        ):
            assert list(folder(paper).glob(pattern)), pattern
        assert (package(paper) / "py.typed").exists()
        assert (folder(paper) / "hatch_build.py").read_text() == (
            ROOT / "hatch_build.py"
        ).read_text()

    def test_it_is_named_and_registered_like_the_others(self, paper):
        project, name = pyproject(folder(paper))["project"], package(paper).name
        assert project["name"] == f"icml26-{paper}"
        assert project["scripts"] == {paper: f"{name}.cli:main"}
        assert project["entry-points"]["icml26.papers"] == {paper: f"{name}.reproduce:REPRODUCTION"}
        assert project["description"] == catalogue.PAPERS[paper]
        root = pyproject(ROOT)
        hook = root["tool"]["hatch"]["metadata"]["hooks"]["custom"]
        assert hook["optional-dependencies"][paper] == [f"icml26-{paper}"]
        assert hook["siblings"][f"icml26-{paper}"] == f"papers/{paper}"
        shared = pyproject(ROOT / "shared")["project"]
        assert project["version"] == root["project"]["version"] == shared["version"]

    def test_imports_run_from_cli_to_reproduce_to_method_to_shared(self, paper):
        name = package(paper).name
        others = [package(other).name for other in ALL_PAPERS if other != paper]
        for path in package(paper).rglob("*.py"):
            layer = path.relative_to(package(paper)).parts[0].removesuffix(".py")
            banned = list(others)
            if layer not in ("cli", "__main__"):
                banned += [f"{name}.cli", "icml26.cli", "typer"]
            if layer not in ("cli", "__main__", "reproduce"):
                banned += [f"{name}.reproduce", "icml26.harness"]
            assert not within(imports(path), *banned), path

    def test_nothing_is_unpickled(self, paper):
        for path in package(paper).rglob("*.py"):
            assert not within(imports(path), "pickle", "joblib.load", "dill"), path
            assert "allow_pickle=True" not in path.read_text(), path

    def test_its_recorded_runs_are_complete_and_small(self, paper):
        results = folder(paper) / "results"
        assert load_results(results / "results.json").profile == "laptop"
        for path in results.rglob("results.json"):
            recorded = load_results(path)
            assert recorded.paper == paper
            assert {run.status for run in recorded.runs} == {"ok"}
            assert all(dataset.sha256 for dataset in recorded.datasets)
        assert sum(p.stat().st_size for p in results.rglob("*") if p.is_file()) < 2_000_000


def test_the_catalogue_lists_the_folders():
    assert sorted(catalogue.PAPERS) == ALL_PAPERS


def test_the_readme_tables_are_those_of_the_recorded_runs():
    for path, expected in regenerated_readmes(ROOT).items():
        assert path.read_text() == expected, f"{path} is stale: run `make record`"


def test_shared_imports_no_paper():
    papers = [package(paper).name for paper in ALL_PAPERS]
    for path in (ROOT / "shared" / "src").rglob("*.py"):
        assert not within(imports(path), *papers), path


def test_shared_loads_no_framework():
    loaded = loaded_by("import icml26.collection, icml26.harness, icml26.devices, icml26.tables")
    assert loaded & FRAMEWORKS <= {"scipy"}


@pytest.mark.parametrize("paper", PAPERS)
def test_help_loads_nothing_slow(paper):
    code = f"from {package(paper).name}.cli import main; sys.argv[1:] = ['--help']; main()"
    assert not loaded_by(code) & (FRAMEWORKS | {"numpy"})


@pytest.mark.parametrize("paper", PAPERS)
def test_what_the_benchmarks_import_from_us_exists(paper):
    """No test runs them, and mypy does not read them."""
    scripts = folder(paper).glob("benchmarks/*.py")
    names = within(set().union(*map(imports, scripts)), "icml26", package(paper).name)
    assert names
    for name in sorted(names):
        pkgutil.resolve_name(name)
