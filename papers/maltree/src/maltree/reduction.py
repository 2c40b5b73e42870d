"""The two-layer network that shrinks fused features, trained to tell families apart."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from icml26 import log
from icml26.devices import torch_device
from icml26.errors import UserError, one_line
from icml26.launching import accelerator_on
from icml26.models import CONFIG_FILE, WEIGHTS_FILE, ModelStore
from icml26.settings import Settings
from maltree.distances import Vectors, unit_rows
from maltree.samples import Samples

STORE = ModelStore("maltree", format=1)
HELD_OUT_EVERY = 5


class Training(Settings):
    width: PositiveInt = 1000
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3


class Network(nn.Module):
    """z = W₂·relu(W₁·(x − μ)/σ + b₁) + b₂, from (samples, features) to (samples, width)."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(()))
        self.first, self.second = nn.Linear(features, width), nn.Linear(width, width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.second(self.first((features - self.mean) / self.spread).relu())


@dataclass(frozen=True)
class Reducer:
    network: Network
    columns: list[str]
    validation_accuracy: float

    @classmethod
    def fit(
        cls, samples: Samples, training: Training | None = None, seed: int = 0, device: str = "auto"
    ) -> "Reducer":
        """Train through a linear family classifier, and keep the epoch of least validation loss.

        A fifth of each family is held out, at least one sample; families of one are left out.
        """
        training, families = training or Training(), list(samples.by_family(2).values())
        if len(families) < 2:
            raise UserError(f"{samples.source}: training needs two families of two or more samples")
        torch.manual_seed(seed)
        shuffled = [np.random.default_rng(seed).permutation(rows) for rows in families]
        held = np.concatenate([np.arange(len(rows)) % HELD_OUT_EVERY == 0 for rows in shuffled])
        features = torch.from_numpy(samples.vectors.values[np.concatenate(shuffled)]).float()
        labels = torch.tensor([label for label, rows in enumerate(families) for _ in rows])
        network = Network(features.shape[1], training.width)
        network.mean[:] = features[~held].mean(0)
        network.spread.fill_((features[~held] - network.mean).std().item() or 1.0)
        classifier = nn.Sequential(network, nn.Linear(training.width, len(families)))

        accelerator = accelerator_on(torch_device(device))
        model, optimiser, batches = accelerator.prepare(
            classifier,
            torch.optim.AdamW(classifier.parameters(), training.learning_rate),
            DataLoader(TensorDataset(features[~held], labels[~held]), training.batch_size, True),
        )
        checks, answers = (part[held].to(accelerator.device) for part in (features, labels))
        least, accuracy, best = np.inf, 0.0, None
        for _ in log.track(range(training.epochs), "epochs"):
            for batch, targets in batches:
                optimiser.zero_grad()
                accelerator.backward(nn.functional.cross_entropy(model(batch), targets))
                optimiser.step()
            with torch.no_grad():
                logits = classifier(checks)
            if (loss := nn.functional.cross_entropy(logits, answers).item()) < least:
                least, accuracy = loss, (logits.argmax(1) == answers).float().mean().item()
                best = {name: value.clone() for name, value in network.state_dict().items()}
        if best is None:
            raise UserError(f"{samples.source}: training diverged; lower the learning rate")
        network.load_state_dict(best)
        return cls(network.cpu(), list(samples.vectors.columns), accuracy)

    @torch.inference_mode()
    def reduce(self, samples: Samples) -> Samples:
        """The same samples with unit(z) as their features."""
        place = {column: index for index, column in enumerate(samples.vectors.columns)}
        if odd := sorted(place.keys() ^ set(self.columns)):
            raise UserError(f"{samples.source}: not the model's features; only one has {odd[0]}")
        values = samples.vectors.values[:, [place[column] for column in self.columns]]
        reduced = self.network(torch.from_numpy(values).float()).numpy()
        columns = [f"reduced_{index}" for index in range(reduced.shape[1])]
        return replace(samples, space=Vectors(unit_rows(reduced), columns))

    def save(self, folder: str | Path) -> None:
        config = {
            "width": self.network.second.out_features,
            "validation_accuracy": self.validation_accuracy,
            "columns": self.columns,
        }
        with STORE.saving(Path(folder), config) as scratch:
            save_file(self.network.state_dict(), scratch / WEIGHTS_FILE)

    @classmethod
    def load(cls, folder: str | Path) -> "Reducer":
        folder = Path(folder)
        if not (folder / CONFIG_FILE).is_file():
            raise UserError(f"{folder}: not a model folder; `maltree train` makes one")
        config = STORE.read_config(folder)
        try:
            network = Network(len(config["columns"]), config["width"])
            network.load_state_dict(load_file(folder / WEIGHTS_FILE))
            return cls(network, config["columns"], config["validation_accuracy"])
        except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise UserError(f"{folder}: the model is damaged ({one_line(error)})") from error
