"""A trained head on disk: its network, its languages and the encoder that it belongs to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from cld.checkpoints import Checkpoint
from cld.network import ReluNetwork
from icml26.errors import UserError
from icml26.models import CONFIG_FILE, WEIGHTS_FILE, ModelStore
from icml26.settings import Settings, first_problem

STORE = ModelStore("cld", format=1)


class HeadConfig(Settings):
    languages: tuple[str, ...]
    encoder: Checkpoint
    training: dict[str, Any]
    """A record for people: the settings, and how far the solver got."""


@dataclass(frozen=True)
class Head:
    config: HeadConfig
    network: ReluNetwork

    def save(self, folder: str | Path) -> None:
        tensors = {name: np.ascontiguousarray(array) for name, array in vars(self.network).items()}
        with STORE.saving(Path(folder), self.config.model_dump(mode="json")) as scratch:
            save_file(tensors, scratch / WEIGHTS_FILE)

    @classmethod
    def load(cls, reference: str | Path) -> "Head":
        """Open a head's folder, or a head that `cld reproduce` left, by its name."""
        folder = STORE.find(reference)
        saved = STORE.read_config(folder)
        try:
            config = HeadConfig(
                **{key: saved[key] for key in saved.keys() & HeadConfig.model_fields}
            )
        except ValidationError as error:
            raise UserError(f"{folder / CONFIG_FILE}: {first_problem(error)}") from error
        try:
            network = ReluNetwork(**load_file(folder / WEIGHTS_FILE))
        except (OSError, SafetensorError, TypeError) as error:
            raise UserError(f"{folder / WEIGHTS_FILE}: missing or damaged") from error
        shape = network.biases.shape
        if network.weights.shape[1:] != shape or shape[:2] != (len(config.languages), 2):
            raise UserError(f"{folder}: the weights do not fit the languages in {CONFIG_FILE}")
        return cls(config, network)
