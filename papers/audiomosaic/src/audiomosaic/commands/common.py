"""What several commands need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from audiomosaic.model import STORE, Model
from icml26 import UserError
from icml26.devices import torch_device
from icml26.launching import leads


def open_model(reference: str, device: str) -> Model:
    return Model.load(reference, torch_device(device))


def check_output(out: Path, source: str | None) -> None:
    if source and out.resolve() == STORE.find(source).resolve():
        raise UserError(f"{out}: is the model to start from; choose another name")
    if leads():
        STORE.check_writable(out)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in an error that is about its content."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
