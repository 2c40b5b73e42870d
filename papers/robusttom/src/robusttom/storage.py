"""Opening a pretrained model or one of ours, and saving ours."""

from dataclasses import dataclass
from pathlib import Path

import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.llm.weights import training_dtype
from icml26.models import ModelStore, default_model_folder
from icml26.settings import Settings
from robusttom.policy import Policy
from robusttom.vision import VisionPolicy

STORE = ModelStore("robusttom", 1)
POLICY_FOLDER = "policy"


class Saved(Settings):
    terse: bool = False
    """It descends from a warm start, and reads no instructions."""
    thinking: bool = True
    history: tuple[dict[str, float], ...] = ()


@dataclass(frozen=True)
class Source:
    """A model that has been found, and not yet loaded."""

    name: str
    weights: HubModel
    saved: Saved

    @classmethod
    def find(cls, name: str | Path) -> "Source":
        """One of our folders, a name that `reproduce` left, or any hub id or model folder."""
        for folder in (Path(name), default_model_folder(STORE.paper, str(name))):
            if (folder / POLICY_FOLDER).is_dir():
                saved = STORE.read_settings(STORE.find(folder), Saved)
                return cls(str(name), HubModel.parse(folder / POLICY_FOLDER), saved)
        if str(name) in ("text", "frames"):
            STORE.find(name)
        return cls(str(name), HubModel.parse(name), Saved())

    def load(self, device: str) -> Policy:
        config = self.weights.load(transformers.AutoConfig)
        if config.is_encoder_decoder:
            raise UserError(f"{self.name}: not a causal model")
        dtype, terse = training_dtype(config, device), self.saved.terse
        if config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            model = self.weights.load_weights(transformers.AutoModelForImageTextToText, dtype=dtype)
            processor = self.weights.load(transformers.AutoProcessor)
            return VisionPolicy(model.to(device), processor, terse, self.name)
        model = self.weights.load_weights(transformers.AutoModelForCausalLM, dtype=dtype)
        tokenizer = self.weights.load(transformers.AutoTokenizer)
        return Policy(model.to(device), tokenizer, terse, self.name)


def save_policy(policy: Policy, folder: Path, saved: Saved) -> None:
    with STORE.saving(folder, saved.model_dump(mode="json")) as scratch:
        policy.save(scratch / POLICY_FOLDER)
