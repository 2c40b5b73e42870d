"""Jobs run through submitit's local executor, which pickles and launches them as for Slurm."""

from pathlib import Path

import pytest
import toy_paper
from toy_paper import REPRODUCTION

from icml26 import UserError
from icml26.harness import cluster, reproduce
from icml26.harness.cluster import Cluster, Slurm, slurm_request

SLURM = Slurm(partition="short", cpus=1)
SMALL = ["seeds=2", "estimators=mean"]


@pytest.fixture
def local(tmp_path, monkeypatch):
    def running(self):
        return {job.job_id for job in self._unfinished if job.state == "RUNNING"}

    monkeypatch.setenv("TOY_JOURNAL", str(tmp_path / "journal"))
    monkeypatch.setenv("PYTHONPATH", str(Path(toy_paper.__file__).parent))
    monkeypatch.setattr(Cluster, "kind", "local")
    monkeypatch.setattr(Cluster, "_queued", running)
    for name in ("POLL_SECONDS", "QUEUE_SECONDS", "LATE_RESULT_SECONDS"):
        monkeypatch.setattr(cluster, name, 0.2)


@pytest.mark.usefixtures("local")
def test_a_lost_job_fails_alone_and_the_next_run_ends_as_a_local_one(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TOY_DIE", "mean-1")
        first = reproduce(REPRODUCTION, "laptop", tmp_path / "jobs", SMALL, slurm=SLURM)
    assert [run.status for run in first.runs] == ["ok", "failed", "ok"]
    assert "cancelled or killed" in first.runs[1].error

    (journal := tmp_path / "journal").write_text("")
    second = reproduce(REPRODUCTION, "laptop", tmp_path / "jobs", SMALL, slurm=SLURM)
    assert journal.read_text().split()[::2] == ["mean-1"]
    assert second.runs == reproduce(REPRODUCTION, "laptop", tmp_path / "here", SMALL).runs


def test_the_request_becomes_slurms_options(tmp_path):
    import submitit

    asked = slurm_request("gpu", ["minutes=30", "gigabytes=8", "account=lab"])
    executor = submitit.SlurmExecutor.__new__(submitit.SlurmExecutor)
    names = executor._equivalence_dict()
    options = {
        names.get(key, key.removeprefix("slurm_")): value
        for key, value in asked.parameters("cuda", 3).items()
    }
    script = submitit.slurm.slurm._make_sbatch_string("true", tmp_path, **options, map_count=9)
    for option in ("partition=gpu", "time=30", "account=lab", "gpus-per-node=1", "array=0-8%3"):
        assert f"#SBATCH --{option}\n" in script
    assert "gpus_per_node" not in asked.parameters("cpu", None)


@pytest.mark.parametrize(
    ("partition", "settings", "cause"),
    [(None, ["cpus=2"], "needs --slurm"), ("short", ["cores=2"], "cores")],
)
def test_a_wrong_request_is_refused(partition, settings, cause):
    with pytest.raises(UserError, match=cause):
        slurm_request(partition, settings)


def test_without_slurm_the_error_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="not on the PATH"):
        reproduce(REPRODUCTION, "laptop", tmp_path / "out", slurm=SLURM)
