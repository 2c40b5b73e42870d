"""The commands that every paper has, run as a user runs them."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from repository import PAPERS, package

from icml26 import catalogue, collection
from icml26.data import fetch
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.harness import load_results
from icml26.harness.runner import plan

BIN = Path(sys.executable).parent


@pytest.fixture(scope="module", params=PAPERS)
def paper(request):
    return request.param


@pytest.fixture(scope="module")
def smoke(paper, tmp_path_factory):
    """The smoke profile's output folder, from a run with no mirror and an empty cache."""
    place = tmp_path_factory.mktemp(paper)
    bare = {**os.environ, "ICML26_DATA_MIRROR": "", "ICML26_CACHE": str(place / "cache")}
    arguments = [BIN / paper, "reproduce", "--profile", "smoke", "--strict"]
    subprocess.run(arguments, cwd=place, env=bare, check=True)
    return place / "runs" / paper / "smoke"


def test_smoke_measures_every_claim_and_judges_none(smoke, paper):
    results = load_results(smoke / "results.json")
    assert (results.paper, results.profile) == (paper, "smoke")
    assert {run.status for run in results.runs} == {"ok"}
    assert {claim.verdict for claim in results.claims} == {"not run"}
    assert [claim.id for claim in results.claims if claim.measured is None] == []


def test_results_have_the_common_format(smoke):
    results = json.loads((smoke / "results.json").read_text())
    assert results["format"] == 1
    for record, keys in (
        (results, "paper profile config seconds environment datasets claims runs"),
        (results["environment"], "commit packages models hardware"),
        (results["datasets"][0], "name origin size sha256"),
        (results["claims"][0], "id statement paper datasets test measured scores verdict note"),
        (results["claims"][0]["test"], "kind margin interval"),
        (results["claims"][0]["measured"], "mean low high n unit"),
        (results["claims"][0]["scores"], "method baseline chance"),
        (results["runs"][0], "experiment variant seed status metrics"),
    ):
        assert set(keys.split()) <= record.keys()


def test_the_page_has_plots_and_needs_no_other_file(smoke):
    sources = re.findall(
        r'<(?:img|audio|script|link)\b[^>]*?(?:src|href)="(.{5})',
        (smoke / "report.html").read_text(),
    )
    assert set(sources) == {"data:"}


def test_every_profile_is_well_formed(paper):
    reproduction = catalogue.load_reproduction(paper)
    assert {"smoke", "laptop", "paper"} <= reproduction.profiles.keys()
    for name in reproduction.profiles:
        config = reproduction.configure(name)
        used = {dataset for unit in plan(reproduction, config) for dataset in unit.datasets}
        claims = list(reproduction.claims(config))
        assert used <= set(reproduction.datasets)
        assert len({claim.id for claim in claims}) == len(claims) > 0
        assert {name for claim in claims for name in claim.datasets} <= {d.name for d in used}
        if name in ("laptop", "full"):
            assert all(dataset.sha256 for dataset in used if dataset.urls)
    laptop = reproduction.configure("laptop")
    embedded = {dataset.name for dataset in reproduction.datasets if not dataset.urls}
    assert any(set(claim.datasets) <= embedded for claim in reproduction.claims(laptop))


def test_the_paper_profile_can_be_listed(paper, command):
    status, printed, _ = command(
        collection.app, "reproduce", paper, "--profile", "paper", "--dry-run", "--json"
    )
    listing = json.loads(printed)
    assert status == 0
    assert listing["runs"]
    assert any(dataset["urls"] for dataset in listing["datasets"])


def test_every_command_has_help_and_json(paper):
    app = importlib.import_module(f"{package(paper).name}.cli").app
    commands = typer.main.get_command(app).commands
    assert len(commands) > 1
    for name, entry in commands.items():
        assert entry.help, name
        assert any("--json" in parameter.opts for parameter in entry.params), name


def test_the_same_thing_has_the_same_flag(paper):
    app = importlib.import_module(f"{package(paper).name}.cli").app
    pairs = ({"--out", "-o"}, {"--model", "-m"})
    synonyms = {"--output", "--lr", "--batch", "--embedder", "--hits", "--top-k", "--workers"}
    for name, entry in typer.main.get_command(app).commands.items():
        for flags in (set(parameter.opts) for parameter in entry.params):
            assert all(pair <= flags or not pair & flags for pair in pairs), (name, flags)
            assert not flags & synonyms, name


def test_an_example_replaces_nothing(paper, command, tmp_path):
    app = importlib.import_module(f"{package(paper).name}.cli").app
    has_example = "example" in typer.main.get_command(app).commands
    (notes := tmp_path / "notes.txt").write_text("mine")
    status, _, error = command(app, "example", tmp_path)
    assert status != 0
    assert ("not an empty folder" in error) == has_example
    assert list(tmp_path.iterdir()) == [notes]


def test_an_example_does_not_replace_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="current folder"):
        give_example(Path(), lambda folder: (folder / "a.txt").touch(), "a file", False)
    assert Path.cwd() == tmp_path


def test_mirrored_data_matches_its_declared_checksum():
    mirrors = filter(None, os.environ.get("ICML26_DATA_MIRROR", "").split(os.pathsep))
    present = {entry.name for mirror in mirrors for entry in Path(mirror).glob("*")}
    declared = (each for paper in PAPERS for each in catalogue.load_reproduction(paper).datasets)
    if not (datasets := {each for each in declared if each.name in present}):
        pytest.skip("no data mirror")
    for dataset in datasets:
        assert dataset.sha256 in (None, fetch(dataset).sha256), dataset.name


def test_icml26_lists_fetches_and_verifies(paper, command, tmp_path, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path))
    papers = json.loads(command(collection.app, "list", "--json")[1])
    assert {entry["name"]: entry["installed"] for entry in papers}[paper]
    listed = json.loads(command(collection.app, "data", "list", paper, "--json")[1])
    name = next(entry["name"] for entry in listed if not entry["urls"])
    assert command(collection.app, "data", "verify", name)[0] == 1
    (fetched,) = json.loads(command(collection.app, "data", "fetch", name, "--json")[1])
    assert fetched["sha256"] in command(collection.app, "data", "verify")[1]
    next(path for path in Path(fetched["folder"]).rglob("[!.]*") if path.is_file()).unlink()
    assert command(collection.app, "data", "verify")[0] == 1


def test_a_paper_that_is_not_installed_gets_its_install_line(paper, command, monkeypatch):
    monkeypatch.setattr(catalogue, "installed_papers", list)
    status, _, error = command(collection.app, "reproduce", paper)
    assert status == 1
    assert re.search(rf"pip install \S*papers/{paper}", error)
