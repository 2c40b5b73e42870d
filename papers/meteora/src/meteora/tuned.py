"""A tuned rationale generator on disk: a LoRA adapter, and a versioned config beside it."""

from dataclasses import dataclass
from pathlib import Path

from icml26.errors import UserError
from icml26.models import CONFIG_FILE, ModelStore, default_model_folder

STORE = ModelStore("meteora", format=1)
ADAPTER_FOLDER = "adapter"
REPRODUCED = "reproduced:"


@dataclass(frozen=True)
class GeneratorSource:
    model: str
    """The name to load."""
    base: str
    """The model before tuning."""
    per_reply: int = 1
    questions: frozenset[str] = frozenset()
    """The fingerprints of the questions that it was tuned on."""
    documents: frozenset[str] = frozenset()
    """The fingerprints of their documents."""


def find_generator(name: str) -> GeneratorSource:
    """Resolve a tuned model's folder or `reproduced:<suite>`; any other name passes through."""
    folder = Path(name)
    if name.startswith(REPRODUCED):
        folder = default_model_folder(STORE.paper, name.removeprefix(REPRODUCED))
        if not folder.is_dir():
            raise UserError(f"{name}: no such model; `meteora reproduce` leaves legal and licences")
    if not ((folder / ADAPTER_FOLDER).is_dir() and (folder / CONFIG_FILE).is_file()):
        return GeneratorSource(name, name)
    config = STORE.read_config(folder)
    try:
        seen = frozenset(config["questions"]), frozenset(config["documents"])
        return GeneratorSource(
            str(folder / ADAPTER_FOLDER), config["base"], config["per_reply"], *seen
        )
    except KeyError as missing:
        raise UserError(f"{folder / CONFIG_FILE}: {missing} is missing") from None
