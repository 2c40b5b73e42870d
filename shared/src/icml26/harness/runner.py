"""Runs a reproduction's stages, judges its claims and writes the reports."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from icml26 import log
from icml26.data import Dataset, DataUnavailable, LocalData, fetch
from icml26.errors import UserError
from icml26.files import atomic_folder, write_atomically
from icml26.harness import environment
from icml26.harness.claims import judge
from icml26.harness.cluster import Cluster, Slurm
from icml26.harness.report import write_reports
from icml26.harness.reproduction import Config, Reproduction
from icml26.harness.results import DatasetRecord, Environment, Omission, Results, RunRecord
from icml26.harness.store import UnitStore, compute
from icml26.harness.units import Run, Runs, Unit
from icml26.harness.workers import Trouble, Workers
from icml26.models import default_model_folder

MAX_DEFAULT_JOBS = 8  # each worker holds its own copy of the framework and the data


def plan(reproduction: Reproduction[Config], config: Config) -> list[Unit]:
    """Every unit that a run would do, without doing any."""
    runs = Runs()
    for stage in reproduction.stages:
        for unit in list(stage(config, runs)):
            runs.add(Run(unit, "not run", cause="only planned"))
    return [run.unit for run in runs]


def reproduce(
    reproduction: Reproduction[Config],
    profile: str,
    out: Path,
    overrides: Sequence[str] = (),
    device: str = "auto",
    jobs: int | None = None,
    slurm: Slurm | None = None,
) -> Results:
    """Run or resume a profile, and write results.json, report.md and report.html into `out`."""
    start = time.perf_counter()
    config = reproduction.configure(profile, overrides)
    # A login node need not have the GPU that the jobs get.
    on_gpus = slurm and device == "cuda"
    device = device if on_gpus else reproduction.resolve_device("cpu" if slurm else device)
    packages = environment.package_versions(reproduction.paper)
    commit = environment.commit(reproduction.paper, reproduction.package)
    code = environment.source_digest(reproduction.package) + json.dumps(packages)
    neighbours = [out.parent / name / "units" for name in reproduction.profiles]
    store = UnitStore(out / "units", device, code, neighbours)
    workers: Workers | Cluster
    if slurm:
        wanted = {"name": reproduction.paper, **slurm.parameters(device, jobs)}
        threads = 1 if reproduction.single_threaded else slurm.cpus
        workers, jobs = Cluster(out / "slurm", wanted, threads), jobs or 1
        manner = f"through Slurm's {slurm.partition}"
    else:
        jobs, each = _parallelism(reproduction.single_threaded, device, jobs)
        workers, manner = Workers(jobs, each), f"{jobs} at a time"
    total = len(plan(reproduction, config))
    log.info(f"{reproduction.paper}, {profile} profile: {total} units on {device}, {manner}")

    with _sole_use_of(out), closing(workers):
        store.discard_partial()
        execution = _Execution(store, workers)
        with log.progress("units", total) as advance:
            for stage in reproduction.stages:
                execution.run_stage(list(stage(config, execution.runs)), advance)
        runs = execution.runs
        if execution.reused:
            log.info(f"reused {len(execution.reused)} finished units")
        results = Results(
            paper=reproduction.paper,
            profile=profile,
            scale=reproduction.scale(config),
            config=config.model_dump(mode="json"),
            seconds=round(time.perf_counter() - start + sum(execution.reused.values()) / jobs, 1),
            environment=Environment(
                commit=commit,
                packages=packages,
                models={
                    name: revision for run in runs for name, revision in run.unit.models.items()
                },
                hardware=f"{manner}, device {device}" if slurm else environment.hardware(device),
            ),
            datasets=execution.dataset_records(),
            claims=[
                judge(claim, runs, profile != "smoke") for claim in reproduction.claims(config)
            ],
            not_run=_omissions(runs),
            runs=[_record(run) for run in runs if run.status != "not run"],
        )
        write_atomically(out / "results.json", results.to_json())
        write_reports(out, reproduction.title, results, list(reproduction.exhibits(config, runs)))
        if profile != "smoke":
            _keep_models(reproduction.paper, reproduction.best_models(runs), replace=not overrides)
    return results


def _keep_models(paper: str, models: Mapping[str, Path], replace: bool) -> None:
    """A run with changed settings may be a quick trial, so it replaces no earlier model."""
    for name, source in models.items():
        target = default_model_folder(paper, name)
        if replace or not target.exists():
            with atomic_folder(target) as scratch:
                shutil.copytree(source, scratch, dirs_exist_ok=True)


def _parallelism(single_threaded: bool, device: str, jobs: int | None) -> tuple[int, int | None]:
    """How many units run at once, and each one's threads (None leaves the framework's choice)."""
    cores = environment.usable_cores()
    if single_threaded:
        return jobs or (min(cores, MAX_DEFAULT_JOBS) if device == "cpu" else 1), 1
    return (jobs, max(1, cores // jobs)) if jobs and jobs > 1 else (1, None)


@contextmanager
def _sole_use_of(out: Path) -> Iterator[None]:
    (out / "units").mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(out / "units" / ".lock").acquire(timeout=1)
    except Timeout:
        raise UserError(f"{out}: another run is writing here; choose another --out") from None
    with held:
        yield


class _Execution:
    """Takes units to runs: from the store where it has them, else through the workers."""

    def __init__(self, store: UnitStore, workers: Workers | Cluster) -> None:
        self.runs = Runs()
        self.reused: dict[Path, float] = {}
        self._store, self._workers = store, workers
        self._data: dict[Dataset, LocalData | str] = {}
        self._attempted: dict[Path, Trouble | None] = {}

    def run_stage(self, units: list[Unit], advance: Callable[[int], None]) -> None:
        places = [self._place(unit) for unit in units]
        calls: dict[Path, Callable[[], None]] = {}
        for unit, place in zip(units, places, strict=True):
            if isinstance(place, Trouble) or place in self._attempted or place in calls:
                continue
            if saved := self._store.load(unit, place):
                self.reused[place] = saved.seconds
            else:
                calls[place] = partial(compute, unit, place, self._inputs(unit), self._store.device)
        advance(len(units) - len(calls))
        for folder, trouble in self._workers.run(calls):
            self._attempted[folder] = trouble
            if trouble and trouble.status == "failed":
                self._log_failure(units[places.index(folder)], folder, trouble)
            advance(1)
        for unit, place in zip(units, places, strict=True):
            self.runs.add(self._run_of(unit, place))

    def dataset_records(self) -> list[DatasetRecord]:
        return [
            DatasetRecord(
                name=dataset.name,
                origin=dataset.origin,
                size=dataset.size,
                sha256=local.sha256,
                licence=dataset.licence,
                credit=dataset.credit,
            )
            for dataset, local in self._data.items()
            if isinstance(local, LocalData)
        ]

    def _place(self, unit: Unit) -> Path | Trouble:
        """The unit's folder, or why it cannot run."""
        for need in unit.needs:
            if need.status != "ok":
                return Trouble("not run", need.cause)
        for dataset in unit.datasets:
            if dataset not in self._data:
                try:
                    self._data[dataset] = fetch(dataset)
                except DataUnavailable as error:
                    self._data[dataset] = str(error)
                    log.warn(str(error))
            if isinstance(cause := self._data[dataset], str):
                return Trouble("not run", cause)
        return self._store.folder_for(unit, self._inputs(unit))

    def _inputs(self, unit: Unit) -> dict[str, LocalData]:
        found = {dataset.name: self._data[dataset] for dataset in unit.datasets}
        return {name: local for name, local in found.items() if isinstance(local, LocalData)}

    def _run_of(self, unit: Unit, place: Path | Trouble) -> Run:
        if isinstance(place, Path):
            if run := self._store.load(unit, place):
                return run
            place = self._attempted.get(place) or Trouble("failed", "its saved result vanished")
        return Run(unit, place.status, cause=place.cause)

    def _log_failure(self, unit: Unit, folder: Path, trouble: Trouble) -> None:
        trace = folder.with_suffix(".log")
        write_atomically(trace, trouble.traceback or trouble.cause)
        log.warn(
            f"{unit.experiment} {unit.variant} seed {unit.seed}: {trouble.cause} (see {trace})"
        )


def _record(run: Run) -> RunRecord:
    return RunRecord(
        experiment=run.unit.experiment,
        variant=run.unit.variant,
        seed=run.unit.seed,
        status="ok" if run.status == "ok" else "failed",
        metrics={name: float(f"{value:.6g}") for name, value in run.metrics.items()},
        error=run.cause or None,
    )


def _omissions(runs: Runs) -> list[Omission]:
    experiments: dict[str, set[str]] = {}
    for run in runs:
        if run.status == "not run":
            experiments.setdefault(run.cause, set()).add(run.unit.experiment)
    return [Omission(experiments=sorted(names), cause=why) for why, names in experiments.items()]
