import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import toy_paper
from filelock import FileLock
from toy_paper import REPRODUCTION

from icml26 import UserError, cli
from icml26.data import Dataset, Download, Generated
from icml26.harness import load_results, reproduce
from icml26.models import default_model_folder


@pytest.fixture(autouse=True)
def computed(tmp_path, monkeypatch):
    """Returns the units that were computed since it was last called."""
    journal = tmp_path / "journal"
    journal.touch()
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TOY_JOURNAL", str(journal))

    def since_last_call():
        names = [line.split()[0] for line in journal.read_text().splitlines()]
        journal.write_text("")
        return names

    return since_last_call


@pytest.fixture
def out(tmp_path):
    return tmp_path / "runs" / "laptop"


def with_data(source):
    dataset = Dataset("toy-data", "", (source,), r".*\.txt", None, 1, "MIT", "us", "generated")
    return replace(REPRODUCTION, stages=[partial(toy_paper.estimates, datasets=[dataset])])


def test_a_run_ends_in_a_verdict_and_three_files(out):
    results = reproduce(REPRODUCTION, "laptop", out)
    (claim,) = results.claims
    assert claim.verdict == "supported"
    assert claim.scores.baseline / claim.scores.method == pytest.approx(1.57, abs=0.15)
    assert results.environment.models == {"toy/model": "abc123"}
    assert load_results(out / "results.json") == results
    assert "supported" in (out / "report.md").read_text()
    assert "supported" in (out / "report.html").read_text()


def test_the_same_seed_gives_the_same_numbers_with_any_number_of_jobs(tmp_path, computed):
    first = reproduce(REPRODUCTION, "laptop", tmp_path / "a")
    second = reproduce(REPRODUCTION, "laptop", tmp_path / "b", jobs=2)
    assert len(computed()) == 16
    assert first.runs == second.runs
    assert len({run.metrics["noise"] for run in first.runs[:4]}) == 4


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_run_resumes_where_it_stopped(tmp_path, out, computed, jobs):
    script = [sys.executable, toy_paper.__file__, str(out), str(jobs)]
    with subprocess.Popen(script, env={**os.environ, "TOY_HANG": "median-3"}) as process:
        try:
            wait_for(lambda: len(list(out.glob("units/[!.]*/outcome.json"))) == 7)
            wait_for(lambda: list(out.glob("units/.*.partial/note.txt")))
        finally:
            process.kill()
    pids = {line.split()[1] for line in (tmp_path / "journal").read_text().splitlines()}
    wait_for(lambda: not any(map(is_alive, pids)))
    assert not (out / "results.json").exists()
    computed()

    resumed = reproduce(REPRODUCTION, "laptop", out)
    assert computed() == ["median-3"]
    assert not list(out.glob("units/.*.partial"))
    assert resumed.runs == reproduce(REPRODUCTION, "laptop", tmp_path / "unbroken").runs


def test_workers_clean_up_after_a_finished_run(out, computed):
    script = [sys.executable, toy_paper.__file__, str(out), "2"]
    done = subprocess.run(script, env={**os.environ, "TOY_LOCK": "1"}, capture_output=True)
    assert (done.returncode, len(computed())) == (0, 8)
    assert b"leaked" not in done.stderr


def test_a_changed_config_recomputes_what_it_touches(out, computed):
    before = reproduce(REPRODUCTION, "laptop", out)
    computed()
    reproduce(REPRODUCTION, "laptop", out, ["seeds=5"])
    assert computed() == ["mean-4", "median-4"]
    after = reproduce(REPRODUCTION, "laptop", out, ["size=51"])
    assert len(computed()) == 8
    # The summary's own settings are unchanged, but those of the run that it needs are not.
    assert before.runs[-1].metrics != after.runs[-1].metrics
    assert after.runs[-1].metrics["error"] == after.runs[0].metrics["error"]


def test_changed_data_is_never_answered_from_the_store(out, computed):
    for content, expected in (("one", 8), ("one", 0), ("two", 8)):
        source = Generated(lambda folder, text=content: (folder / "a.txt").write_text(text))
        reproduce(with_data(source), "laptop", out)
        assert len(computed()) == expected


def test_a_changed_source_file_is_never_answered_from_the_store(tmp_path, out, computed):
    (tmp_path / "source").mkdir()
    script = Path(shutil.copy(toy_paper.__file__, tmp_path / "source"))
    for addition, expected in (("", 8), ("", 0), ("# edited\n", 8)):
        script.write_text(script.read_text() + addition)
        subprocess.run([sys.executable, script, out, "1"], check=True)
        assert len(computed()) == expected


def test_the_full_profile_reuses_the_laptop_units(out, computed):
    reproduce(REPRODUCTION, "laptop", out)
    computed()
    reproduce(REPRODUCTION, "full", out.with_name("full"))
    assert computed() == ["mean-4", "mean-5", "median-4", "median-5"]


def test_units_that_differ_only_in_name_are_computed_once(out, computed):
    def again(config, runs):
        return [replace(unit, experiment="again") for unit in toy_paper.estimates(config, runs)]

    results = reproduce(replace(REPRODUCTION, stages=[toy_paper.estimates, again]), "laptop", out)
    assert (len(computed()), len(results.runs)) == (8, 16)


@pytest.mark.parametrize(
    ("variable", "jobs", "error"),
    [("TOY_RAISE", 1, "ZeroDivisionError"), ("TOY_NAN", 1, "is nan"), ("TOY_DIE", 2, "died")],
)
def test_a_crash_costs_one_unit(out, computed, monkeypatch, variable, jobs, error):
    monkeypatch.setenv(variable, "median-1")
    results = reproduce(REPRODUCTION, "laptop", out, jobs=jobs)
    (failed,) = [run for run in results.runs if run.status == "failed"]
    assert (failed.variant, failed.seed) == ("median", 1)
    assert error in failed.error
    assert results.claims[0].measured.n == 3
    assert "1 seed(s) left out" in results.claims[0].note
    computed()
    monkeypatch.delenv(variable)
    assert reproduce(REPRODUCTION, "laptop", out).claims[0].measured.n == 4
    assert computed() == ["median-1"]


def test_a_baseline_that_always_crashes_hands_over_no_win(out, monkeypatch):
    monkeypatch.setenv("TOY_RAISE", "median")
    (claim,) = reproduce(REPRODUCTION, "laptop", out).claims
    assert claim.verdict == "not run"
    assert "median failed" in claim.note


def test_missing_data_is_not_run_with_its_cause_and_remedy(out, computed):
    results = reproduce(with_data(Download("http://127.0.0.1/a.txt", "a.txt")), "laptop", out)
    assert results.datasets == []
    assert computed() == []
    assert results.claims[0].verdict == "not run"
    assert "ICML26_OFFLINE" in results.claims[0].note
    assert "ICML26_DATA_MIRROR" in results.not_run[0].cause


def test_the_smoke_profile_measures_but_gives_no_verdict(out):
    (claim,) = reproduce(REPRODUCTION, "smoke", out).claims
    assert (claim.verdict, claim.measured.n) == ("not run", 3)


def test_only_an_unchanged_profile_replaces_the_default_model(out):
    def kept_after(profile, seed, *overrides):
        def best_models(runs):
            return {"best": runs.get("normal", "mean", seed).folder}

        reproduce(replace(REPRODUCTION, best_models=best_models), profile, out, overrides)
        note = default_model_folder("toy", "best") / "note.txt"
        return note.read_text() if note.exists() else None

    assert kept_after("smoke", 0) is None
    assert kept_after("laptop", 0, "size=5") == "mean-0"
    assert kept_after("laptop", 1) == "mean-1"
    assert kept_after("laptop", 2, "size=5") == "mean-1"


def test_a_changed_pretrained_model_is_never_answered_from_the_store(out, computed, monkeypatch):
    reproduce(REPRODUCTION, "laptop", out)
    monkeypatch.setenv("TOY_REVISION", "def456")
    reproduce(REPRODUCTION, "laptop", out)
    assert len(computed()) == 16


def test_two_runs_cannot_share_a_folder(out):
    (out / "units").mkdir(parents=True)
    with FileLock(out / "units" / ".lock"):
        script = [sys.executable, toy_paper.__file__, out, "1"]
        assert "another run" in subprocess.run(script, capture_output=True, text=True).stderr


def test_a_later_results_format_is_refused(out):
    reproduce(REPRODUCTION, "laptop", out)
    path = out / "results.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 2}))
    with pytest.raises(UserError, match="format 2"):
        load_results(path)


class TestCommand:
    @pytest.fixture
    def toy(self, command, monkeypatch, out):
        monkeypatch.setattr(cli, "load_reproduction", lambda paper: REPRODUCTION)
        return partial(command, cli.paper_app("toy", ""), "reproduce", "--out", out)

    def test_it_ends_with_the_claims_table(self, toy):
        status, table, _ = toy()
        assert status == 0
        assert ["mean-wins", "supported"] in [line.split()[:2] for line in table.splitlines()]

    def test_options_reach_the_config(self, toy):
        _, printed, _ = toy("--seeds", 3, "--set", "estimators=mean,median,max", "--json")
        config = json.loads(printed)["config"]
        assert config == {"seeds": 3, "size": 50, "estimators": ["mean", "median", "max"]}

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            (["--set", "sise=3"], "unknown key 'sise'; choose from seeds, size, estimators"),
            (["--set", "size=big"], "size: Input should be a valid integer"),
            (["--set", "size"], "expected KEY=VALUE"),
            (["--profile", "paper"], "toy has no paper profile"),
        ],
    )
    def test_a_wrong_setting_is_one_line(self, toy, out, arguments, message):
        status, _, error = toy(*arguments)
        assert (status, error.count("\n")) == (1, 1)
        assert message in error
        assert not out.exists()

    def test_strict_turns_not_run_into_a_failure(self, toy, monkeypatch):
        monkeypatch.setenv("TOY_ABSENT", "mean")
        status, table, _ = toy()
        assert status == 0
        assert "not run: no such model; set TOY_MODEL" in table
        assert toy("--strict")[0] == 1

    def test_a_failed_unit_fails_the_command(self, toy, monkeypatch, out):
        monkeypatch.setenv("TOY_RAISE", "mean-2")
        assert toy()[0] == 1
        assert "ZeroDivisionError" in next(out.glob("units/*.log")).read_text()

    def test_a_dry_run_does_nothing(self, toy, out, computed):
        _, printed, _ = toy("--dry-run")
        assert "9 runs in all" in printed
        assert computed() == []
        assert not out.exists()
