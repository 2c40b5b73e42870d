import json
import subprocess
import sys

import pytest
from toy_paper import REPRODUCTION

from icml26 import collection
from icml26.harness import reproduce
from icml26.recording import results_folder


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOY_JOURNAL", str(tmp_path / "journal"))
    reproduce(REPRODUCTION, "laptop", out := tmp_path / "runs/toy/laptop")
    return out


def record(fresh, change):
    results = json.loads((fresh / "results.json").read_text())
    change(results)
    (folder := results_folder(fresh.parents[2], "toy", "laptop")).mkdir(parents=True)
    (folder / "results.json").write_text(json.dumps(results))


def measured(verdict, low, high):
    def change(results):
        (claim,) = results["claims"]
        claim["verdict"] = verdict
        claim["measured"] |= {"low": low, "mean": (low + high) / 2, "high": high}

    return change


@pytest.mark.parametrize(
    ("change", "agreement", "status"),
    [
        (lambda results: None, "agrees", 0),
        (measured("inconclusive", -1, 1), "compatible", 0),
        (measured("not supported", 1, 2), "differs", 1),
        (measured("supported", -2, -1), "differs", 1),
    ],
)
def test_a_run_is_held_against_the_recorded_one(command, fresh, change, agreement, status):
    record(fresh, change)
    ended, printed, _ = command(collection.app, "compare", fresh, "--json")
    assert (ended, json.loads(printed)["claims"][0]["agreement"]) == (status, agreement)


def test_two_runs_are_compared_and_their_settings_told_apart(command, fresh):
    reproduce(REPRODUCTION, "laptop", other := fresh.with_name("other"), ["seeds=5"])
    status, printed, _ = command(collection.app, "compare", fresh, other / "results.json")
    assert status == 0
    assert "1 agree" in printed
    assert "not the same in the two runs: the setting seeds" in printed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "found no recorded laptop run of toy"),
        (lambda results: results.update(paper="other"), "the other of other"),
        (lambda results: results["claims"][0].update(id="another"), "no claim in common"),
        (lambda results: results.pop("claims"), "results.json"),
    ],
)
def test_what_cannot_be_compared_is_no_agreement(command, fresh, change, cause):
    if change:
        record(fresh, change)
    status, printed, error = command(collection.app, "compare", fresh)
    assert (status, printed) == (1, "")
    assert cause in error


def test_the_last_table_of_reproduce_all_shows_each_paper(fresh):
    record(fresh, lambda results: None)
    summary = [sys.executable, "-m", "icml26.summary", "laptop", "broken:failed", "toy"]
    done = subprocess.run(summary, capture_output=True, text=True)
    *_, broken, toy = (" ".join(line.split()) for line in done.stdout.splitlines())
    assert (done.returncode, broken) == (1, "broken failed")
    assert toy.startswith("toy ok 1 supported")
    assert toy.endswith("1 agree")
