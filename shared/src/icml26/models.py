"""Trained models on disk: a folder with `model.safetensors` and a versioned `config.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.files import atomic_folder, cache_dir

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class ModelStore:
    """Saves, finds and opens one paper's models. `format` is the newest version it writes."""

    paper: str
    format: int

    def default_folder(self, name: str) -> Path:
        """Where `reproduce` leaves its best model of that name."""
        return cache_dir() / "models" / self.paper / name

    def find(self, reference: str | Path) -> Path:
        """Resolve a model folder, or the name of a model that `reproduce` left."""
        path = Path(reference)
        for folder in (path, self.default_folder(str(reference))):
            if (folder / CONFIG_FILE).is_file():
                return folder
        cause = f"not a model folder (no {CONFIG_FILE})" if path.exists() else "no such model"
        raise UserError(
            f"{reference}: {cause}; `{self.paper} train` makes one, "
            f"and `{self.paper} reproduce` leaves the default ones"
        )

    def check_writable(self, folder: Path) -> None:
        """Fail before training if saving would fail, or would replace anything but a model."""
        if folder.exists():
            names = {entry.name for entry in folder.iterdir()} if folder.is_dir() else None
            if names not in (set(), {CONFIG_FILE, WEIGHTS_FILE}):
                raise UserError(f"{folder}: exists and holds more than a model; choose a new name")
            if names:
                self.read_config(folder)
        else:
            with atomic_folder(folder):
                pass
            folder.rmdir()

    def save(self, folder: Path, config: Mapping[str, Any], weights: bytes) -> None:
        self.check_writable(folder)
        stamped = {"format": self.format, "paper": self.paper, **config}
        with atomic_folder(folder) as scratch:
            (scratch / CONFIG_FILE).write_text(json.dumps(stamped, indent=2) + "\n", "utf-8")
            (scratch / WEIGHTS_FILE).write_bytes(weights)

    def read_config(self, folder: Path) -> dict[str, Any]:
        """The saved config, with its `format`, for the paper to migrate if that is an older one."""
        path = folder / CONFIG_FILE
        try:
            config = json.loads(path.read_bytes())
        except ValueError as error:
            raise UserError(f"{path}: not valid JSON ({error})") from error
        if not isinstance(config, dict) or config.get("paper") != self.paper:
            raise UserError(f"{path}: not the config of a model made by {self.paper}")
        if config.get("format") not in range(1, self.format + 1):
            raise UserError(
                f"{path}: model format {config.get('format')} is unknown to this release, "
                f"which reads up to {self.format}; upgrade {self.paper}"
            )
        return config
