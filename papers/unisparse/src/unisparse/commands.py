"""What the tool commands do once their arguments are parsed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from accelerate import PartialState

from icml26 import UserError, log
from icml26.devices import torch_device
from icml26.files import write_atomically
from icml26.launching import processes_on
from icml26.memory import keep_freed_memory
from icml26.models import CONFIG_FILE
from icml26.samples.collection import Split
from icml26.samples.named import open_data
from icml26.samples.shaping import by
from unisparse.classifier import MODELS, Classifier, ModelConfig, Score, TrainingData
from unisparse.names import Method
from unisparse.networks import Architecture
from unisparse.steering import TOLERANCE
from unisparse.sweep import PLOT_FILE, TABLE_FILE, Point, write_front
from unisparse.training import Recipe, Sparsity

HDF5_SIGNATURE = b"\x89HDF"


@dataclass(frozen=True)
class Job:
    """The options that `train` and `sweep` share."""

    source: str
    architecture: Architecture
    recipe: Recipe
    steps: int
    size: tuple[int, int] | None
    seed: int
    device: str

    def read(self) -> TrainingData:
        data = TrainingData.prepare(open_data(self.source), self.steps, self.size)
        encoding = data.train.encoding
        log.info(
            f"{self.source}: {len(data.classes)} classes, {by(encoding.shape)} {encoding.kind}; "
            f"{len(data.train):,} to train on and {len(data.validation):,} for validation"
        )
        return data

    def config(self, data: TrainingData, sparsity: Sparsity) -> ModelConfig:
        return data.config(self.architecture, self.recipe, sparsity, self.seed)


@contextmanager
def _processes(device: str) -> Iterator[PartialState]:
    keep_freed_memory()
    state = processes_on(torch_device(device))
    if not state.is_main_process:
        log.silence()
    yield state
    state.destroy_process_group()


def _fit_and_save(data: TrainingData, config: ModelConfig, out: Path, device: str) -> Classifier:
    out = out.resolve()
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    classifier = Classifier.fit(data, config, device, checkpoint)
    if PartialState().is_main_process:
        classifier.save(out)
        checkpoint.unlink(missing_ok=True)
    return classifier


def _budget_missed(name: object, sops: float, target: float | None) -> str | None:
    """Warn of a model under its budget. For one over it, return what to tell the user."""
    if target is None or abs(sops / target - 1) <= TOLERANCE:
        return None
    fact = f"{name} needs {sops:,.0f} SOPs, {sops / target:.0%} of its budget"
    if sops > target:
        return f"{fact}; train for more steps, or with a narrower network"
    log.warn(f"{fact}; a wider network or a longer run could use the rest")
    return None


def train(job: Job, sparsity: Sparsity, out: Path, as_json: bool) -> None:
    with _processes(job.device) as processes:
        if is_main := processes.is_main_process:
            MODELS.check_writable(out)
        data, count = job.read(), processes.num_processes
        classifier = _fit_and_save(data, job.config(data, sparsity), out, job.device)
    if not is_main:
        return
    log.info(f"saved {out}")
    # The test split waits for `profile`, so that trying options here does not tune on it.
    score = classifier.score(data.validation)
    if as_json:
        log.print_json(
            {
                "model": str(out),
                "target_sops": sparsity.target_sops,
                "processes": count,
                "validation": {"accuracy": score.accuracy, **asdict(score.profile)},
                "epochs": [asdict(epoch) for epoch in classifier.history],
            }
        )
    else:
        print(_summary("validation", score, sparsity.target_sops))
    if excess := _budget_missed(out, score.profile.sops, sparsity.target_sops):
        raise UserError(excess)


def sweep(
    job: Job,
    budgets: Sequence[float],
    cuts: Sequence[float],
    methods: Sequence[Method],
    balance: float,
    out: Path,
    as_json: bool,
) -> None:
    """Without `budgets`, they are the dense network's SOPs divided by each of `cuts`."""
    points: list[Point] = []

    def add_point(name: str, sparsity: Sparsity) -> None:
        config, folder = job.config(data, sparsity), out / name
        if (folder / CONFIG_FILE).is_file():
            classifier = Classifier.load(folder, job.device)
            if classifier.config != config:
                raise UserError(f"{folder}: is from a sweep with other options; choose a new --out")
        else:
            if processes.is_main_process:
                MODELS.check_writable(folder)
            log.info(f"training {folder}")
            _fit_and_save(data, config, folder, job.device)
            processes.wait_for_everyone()  # so that every process takes its budgets from one model
            classifier = Classifier.load(folder, job.device)
        score = classifier.score(data.validation)
        found = {key: getattr(score.profile, key) for key in Point.FROM_PROFILE}
        points.append(Point(name, sparsity.method, sparsity.target_sops, score.accuracy, **found))
        if processes.is_main_process:
            write_front(out, points)
            if excess := _budget_missed(folder, score.profile.sops, sparsity.target_sops):
                log.warn(excess)

    with _processes(job.device) as processes:
        is_main = processes.is_main_process
        if out.is_file() or ((out / TABLE_FILE).exists() and not (out / "dense").is_dir()):
            raise UserError(f"{out}: exists and is not a sweep; choose a new name")
        data = job.read()
        add_point("dense", Sparsity(method="dense"))
        for target in budgets or [max(1, round(points[0].sops / cut)) for cut in cuts]:
            for method in methods:
                sparsity = Sparsity(method=method, target_sops=target, balance=balance)
                add_point(f"{method}-{target:.0f}", sparsity)
    if not is_main:
        return
    log.info(f"wrote {out / TABLE_FILE} and {out / PLOT_FILE}")
    if as_json:
        log.print_json([asdict(point) for point in points])
    else:
        log.print_table(
            ("model", "validation accuracy", "SOPs", "density", "firing rate"),
            [
                (
                    p.model,
                    f"{p.accuracy:.2%}",
                    f"{p.sops:,.0f}",
                    f"{p.density:.1%}",
                    f"{p.firing_rate:.3f}",
                )
                for p in points
            ],
        )


def profile(model: str, source: str, split: Split | None, device: str, as_json: bool) -> None:
    classifier, data = Classifier.load(model, device), open_data(source)
    if split in ("train", "validation"):
        data = data.with_validation()
    if split := split or ("test" if data.part("test") else None):
        data = replace(data, source=f"{data.source} ({split})", samples=data.part(split))
    else:
        log.warn(f"{source} has no test split; the accuracy is optimistic if {model} trained on it")
    score = classifier.score(classifier.encode(data))
    if as_json:
        log.print_json(
            {"split": split or "all", "accuracy": score.accuracy, **asdict(score.profile)}
        )
        return
    log.print_table(
        ("layer", "input rate", "weights", "density", "SOPs", "energy, nJ"),
        [
            (
                layer.name.removeprefix("layers.").removesuffix(".synapses")
                + ("" if layer.counted else " (not in the total)"),
                f"{layer.input_rate:.4f}",
                f"{layer.weights:,}",
                f"{layer.density:.1%}",
                f"{layer.sops:,.0f}",
                f"{layer.energy_nj:,.2f}",
            )
            for layer in score.profile.layers
        ],
    )
    print(_summary(split or "all", score, classifier.config.sparsity.target_sops))


def export(model: str, out: Path, dt: float, as_json: bool) -> None:
    from unisparse.nir_graph import to_bytes, to_nir

    if out.exists() and not (
        out.is_file() and _starts_with(out, HDF5_SIGNATURE) and out.suffix == ".nir"
    ):
        raise UserError(f"{out}: exists and is not a .nir file; choose a new name")
    classifier = Classifier.load(model, "cpu")
    # As JSON text, which HDF5 holds whatever the class names are.
    notes = classifier.config.model_dump_json(include={"classes", "encoding"})
    graph = to_nir(classifier.network, dt, {"unisparse": notes})
    write_atomically(out, to_bytes(graph))
    if as_json:
        log.print_json({"file": str(out), "nodes": len(graph.nodes), "edges": len(graph.edges)})
    else:
        print(
            f"wrote {out}: {len(graph.nodes)} nodes, {classifier.network.steps} steps of {dt:g} s"
        )


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(signature)) == signature


def _summary(split: str, score: Score, target: float | None) -> str:
    found = score.profile
    budget = f" ({found.sops / target:.0%} of the budget)" if target else ""
    return (
        f"{split}, {found.samples:,} samples: accuracy {score.accuracy:.2%}, "
        f"{found.sops:,.0f} SOPs{budget} and {found.energy_nj:,.1f} nJ each, "
        f"density {found.density:.1%}, firing rate {found.firing_rate:.3f}"
    )
