"""What hears the edits for `evaluate`: CLAP, or a laptop model's listener."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from icml26 import UserError
from icml26.hub import HubModel
from polyphonia.model import Model
from polyphonia.options import Request
from polyphonia.spectra import CQT_RATE, resample


class Heard(NamedTuple):
    features: list[Tensor]
    """Each layer's, with the channels last. LPAPS compares these."""
    embedding: Tensor
    """FAD compares these."""
    alignment: float | None
    """With the request. None if the encoder does not know the instrument."""


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def alignment(self) -> str:
        """What its measure of target alignment is called."""

    def hear(self, sound: Tensor, rate: int, request: Request) -> Heard:
        """Of mono sound (n,)."""


@dataclass(frozen=True)
class Clap:
    network: Any
    processor: Any
    name: str
    alignment = "CLAP"

    @classmethod
    def load(cls, reference: str, device: str = "cpu") -> Self:
        from transformers import AutoConfig, ClapModel, ClapProcessor

        model = HubModel.parse(reference)
        if (kind := model.load(AutoConfig).model_type) != "clap":
            raise UserError(f"{reference}: a {kind} model, not a CLAP")
        network = model.load_weights(ClapModel, dtype="float32").to(device).eval()
        return cls(network, model.load(ClapProcessor), reference)

    @torch.no_grad()
    def hear(self, sound: Tensor, rate: int, request: Request) -> Heard:
        """The cosine with the edit's prompt. CLAP hears the first ten seconds."""
        ears, network = self.processor.feature_extractor, self.network
        # Given more, the extractor would crop at random.
        samples = resample(sound, rate, ears.sampling_rate)[: ears.nb_max_samples].numpy()
        audio = ears(samples, sampling_rate=ears.sampling_rate, return_tensors="pt")
        states = network.audio_model(**audio.to(network.device), output_hidden_states=True)
        embedding = functional.normalize(network.audio_projection(states.pooler_output))[0]
        words = self.processor.tokenizer(request.prompt, truncation=True, return_tensors="pt")
        text = network.get_text_features(**words.to(network.device)).pooler_output[0]
        features = [each[0].movedim(0, -1).cpu() for each in states.hidden_states]
        return Heard(
            features, embedding.cpu(), float(embedding @ functional.normalize(text, dim=0))
        )


@dataclass(frozen=True)
class Listening:
    model: Model
    alignment = "P(target)"

    @property
    def name(self) -> str:
        return f"listener of {self.model.name}"

    @torch.no_grad()
    def hear(self, sound: Tensor, rate: int, request: Request) -> Heard:
        """The probability that the new instrument is playing."""
        listener, label = self.model.listener, self.model.label_of(request.to)
        features = listener.features(resample(sound[None], rate, CQT_RATE).to(self.model.device))
        embedding = listener.embed(features)[0]
        playing = None if label is None else float(listener.exit(embedding)[label].sigmoid())
        return Heard([each[0].cpu() for each in features], embedding.cpu(), playing)
