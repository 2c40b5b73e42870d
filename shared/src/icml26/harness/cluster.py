"""Runs calls as Slurm jobs, through submitit. The nodes share the output and the cache folders."""

import getpass
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import PositiveInt

from icml26 import log
from icml26.errors import UserError, one_line
from icml26.harness.workers import Trouble, attempt
from icml26.settings import Settings, with_overrides

Key = TypeVar("Key")

POLL_SECONDS, QUEUE_SECONDS = 1.0, 10.0
LATE_RESULT_SECONDS = 30.0  # a network file system may show a result some time after its job ends
LARGEST_ARRAY = 1000
USUAL_WAITS = ("None", "Priority", "Resources", "JobArrayTaskLimit")


class Slurm(Settings):
    """What each unit asks for. None leaves the cluster's default."""

    partition: str
    minutes: PositiveInt = 240
    cpus: PositiveInt = 2
    gigabytes: PositiveInt | None = None
    account: str = ""
    qos: str = ""
    constraint: str = ""

    def parameters(self, device: str, jobs: int | None) -> dict[str, Any]:
        wanted = {
            "slurm_partition": self.partition,
            "timeout_min": self.minutes,
            "cpus_per_task": self.cpus,
            "mem_gb": self.gigabytes,
            "gpus_per_node": int(device != "cpu"),
            "slurm_account": self.account,
            "slurm_qos": self.qos,
            "slurm_constraint": self.constraint,
            "slurm_array_parallelism": jobs,
        }
        return {name: value for name, value in wanted.items() if value}


def slurm_request(partition: str | None, assignments: Sequence[str]) -> Slurm | None:
    if assignments and not partition:
        raise UserError("--slurm-set needs --slurm")
    try:
        return with_overrides(Slurm(partition=partition), assignments) if partition else None
    except UserError as error:
        raise UserError(str(error).replace("--set", "--slurm-set", 1)) from error


class Cluster:
    """A stage's units go as job arrays. It has the methods of `Workers`."""

    kind = "slurm"

    def __init__(self, folder: Path, parameters: Mapping[str, Any], threads: int) -> None:
        import submitit

        if self.kind == "slurm" and not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise UserError("--slurm: Slurm's commands are not on the PATH; use a login node")
        self._executor = submitit.AutoExecutor(folder.resolve(), cluster=self.kind)
        self._executor.update_parameters(**parameters)
        self._threads = threads
        self._unfinished: list[Any] = []
        self._told: set[str] = set(USUAL_WAITS)

    def close(self) -> None:
        for job in self._unfinished:
            job.cancel(check=False)

    def run(self, calls: Mapping[Key, Callable[[], None]]) -> Iterator[tuple[Key, Trouble | None]]:
        waiting = dict(zip(calls, self._submit(list(calls.values())), strict=True))
        last_seen, asked = dict.fromkeys(waiting, time.monotonic()), time.monotonic()
        while waiting:
            time.sleep(POLL_SECONDS)
            if time.monotonic() - asked >= QUEUE_SECONDS:
                queued, asked = self._queued(), time.monotonic()
                last_seen |= {key: asked for key, job in waiting.items() if job.job_id in queued}
            for key, job in list(waiting.items()):
                if job.paths.result_pickle.exists():
                    yield key, _outcome(job)
                elif asked - last_seen[key] > LATE_RESULT_SECONDS:
                    cause = f"job {job.job_id} was cancelled or killed; see {job.paths.stderr}"
                    yield key, Trouble("failed", cause)
                else:
                    continue
                self._unfinished.remove(waiting.pop(key))

    def _submit(self, calls: Sequence[Callable[[], None]]) -> list[Any]:
        from submitit.core.utils import FailedJobError

        tasks = [partial(attempt, call, self._threads) for call in calls]
        try:
            for start in range(0, len(tasks), LARGEST_ARRAY):
                self._unfinished += self._executor.submit_array(tasks[start:][:LARGEST_ARRAY])
        except FailedJobError as error:
            *_, cause = str(error).strip().splitlines() or ["sbatch failed"]
            raise UserError(f"--slurm: {cause.removeprefix('sbatch: error: ')}") from error
        return list(self._unfinished)

    def _queued(self) -> set[str]:
        """The ids of the jobs that wait or run. submitit asks `sacct`, which needs accounting."""
        command = ["squeue", "--noheader", "--array", "--user", getpass.getuser(), "-o", "%i %r"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        own = {job.job_id for job in self._unfinished}
        if done.returncode:  # the controller is busy, so nothing is known to have ended
            return own
        reasons = dict(line.strip().partition(" ")[::2] for line in done.stdout.splitlines())
        for reason in {reasons[each] for each in own & reasons.keys()} - self._told:
            log.info(f"a job waits, as Slurm says: {reason}")
            self._told.add(reason)
        return set(reasons)


def _outcome(job: Any) -> Trouble | None:
    try:
        return job.result()
    except Exception as error:  # such as running out of time
        lines = [line for line in str(error).splitlines() if "Error" in line] or [one_line(error)]
        return Trouble("failed", f"job {job.job_id}: {lines[-1][:200]}", str(error))
