"""A torch training run in mid-course, in one safetensors file with a version."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from icml26.errors import UserError
from icml26.files import unfinished, write_atomically
from icml26.launching import leads

FORMAT = 1
REMEDY = "delete it to start afresh"
UNREADABLE = (OSError, KeyError, TypeError, ValueError, RuntimeError)


@dataclass(frozen=True)
class CheckpointFile:
    paper: str
    path: Path
    run: dict[str, Any]
    """Everything that decides the result. A file written for another run is refused."""

    def save(self, model: torch.nn.Module, optimiser: torch.optim.Optimizer, **notes: Any) -> None:
        tensors = {f"model.{name}": at for name, at in model.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
        packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
        metadata = {self.paper: json.dumps({"format": FORMAT, "run": self.run, **notes})}
        write_atomically(self.path, safetensors.torch.save(packed, metadata))

    @contextmanager
    def restoring(
        self, model: torch.nn.Module, optimiser: torch.optim.Optimizer
    ) -> Iterator[dict[str, Any]]:
        """Load both, and yield the notes. A note that the block misses counts as damage."""
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                notes = json.loads((file.metadata() or {})[self.paper])
                self._check(notes)
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            model.load_state_dict(
                {name: tensors.pop(f"model.{name}") for name in model.state_dict()}
            )
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key, value in tensors.items():
                _, index, name = key.split(".")
                moments.setdefault(int(index), {})[name] = value.clone()
            optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
            yield notes
        except (safetensors.SafetensorError, *UNREADABLE) as error:
            raise UserError(f"{self.path}: damaged, or not a checkpoint; {REMEDY}") from error

    def _check(self, notes: dict[str, Any]) -> None:
        if notes["format"] != FORMAT:
            raise UserError(
                f"{self.path}: checkpoint format {notes['format']} is unknown to this release, "
                f"which reads {FORMAT}; upgrade {self.paper}"
            )
        if changed := [key for key in self.run if notes["run"].get(key) != self.run[key]]:
            raise UserError(
                f"{self.path}: is from a run that differs in {' and '.join(changed)}; "
                f"repeat that run's command to resume it, or {REMEDY}"
            )


def trained_weights(model: torch.nn.Module) -> torch.nn.ParameterList:
    return torch.nn.ParameterList(weight for weight in model.parameters() if weight.requires_grad)


class TuningCheckpoint(CheckpointFile):
    """Holds only the weights being trained: no frozen base, and tied ones once."""

    def save(self, model: torch.nn.Module, optimiser: torch.optim.Optimizer, **notes: Any) -> None:
        super().save(trained_weights(model), optimiser, **notes)

    def restoring(  # type: ignore[override]
        self, model: torch.nn.Module, optimiser: torch.optim.Optimizer
    ) -> AbstractContextManager[dict[str, Any]]:
        return super().restoring(trained_weights(model), optimiser)


@contextmanager
def resumable(paper: str, out: Path, *run: Any) -> Iterator[TuningCheckpoint]:
    """A checkpoint beside `out`, which goes once the block has succeeded.

    The `repr` of `run` names it, so that only the same run finds it.
    """
    digest = hashlib.sha256(repr(run).encode()).hexdigest()[:16]
    path = unfinished(out, f"{digest}.safetensors")
    yield TuningCheckpoint(paper, path, {"run": digest})
    if leads():
        path.unlink(missing_ok=True)
