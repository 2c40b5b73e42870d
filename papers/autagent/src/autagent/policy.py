"""π(tools | audio, question): a small network over a frozen encoding of each."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from autagent.clip import Clip, texture
from autagent.defaults import Hearing
from autagent.outcomes import Subset
from autagent.questions import Question
from autagent.subsets import Subsets
from autagent.tagging import OwnTagger, load_tagger
from autagent.tools.declaring import Finding, tool
from autagent.tools.toolbox import Kit, Toolbox
from icml26.embedding import Embedder
from icml26.errors import UserError
from icml26.models import WEIGHTS_FILE, ModelStore
from icml26.settings import Settings

POLICIES = ModelStore("autagent", format=1)
OWN_TAGGER = "./tagger"
AUDIO_FEATURES = 26


@tool
def summary(clip: Clip) -> Finding:
    """What the policy hears: the texture in eight bands, the length and the share of sound."""
    bands = texture(clip.log_mel).reshape(3, 8, -1).mean(axis=2).ravel()
    return Finding("", {"features": [*bands, np.log(clip.seconds) - 2, clip.active.mean()]})


class Design(Settings):
    tools: tuple[str, ...]
    most: PositiveInt
    """Tools a question."""
    encoder: str
    question_features: PositiveInt
    hidden: PositiveInt = 64
    reasoner: str
    """That it was trained with; any other may take its place."""
    hearing: Hearing = Hearing.auto
    kit: Kit


def design_for(
    toolbox: Toolbox,
    features: Tensor,
    most: int,
    encoder: str,
    reasoner: str,
    hearing: Hearing = Hearing.auto,
    only: Sequence[str] = (),
) -> Design:
    """Models in folders are named by their whole paths, so that it works from anywhere."""
    tools = tuple(name for name in toolbox.tools if name in only or not only)
    models = {name: _anchored(getattr(toolbox.kit, name)) for name in ("whisper", "tagger")}
    return Design(
        tools=tools,
        most=min(most, len(tools)),
        encoder=_anchored(encoder),
        question_features=features.shape[1] - AUDIO_FEATURES,
        reasoner=_anchored(reasoner),
        hearing=hearing,
        kit=toolbox.kit.model_copy(update=models),
    )


def _anchored(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).is_dir() else model


class Policy(nn.Module):
    """It starts uniform over sizes, and over the subsets of each size."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.question = nn.Linear(design.question_features, design.hidden)
        self.audio = nn.Linear(AUDIO_FEATURES, design.hidden, bias=False)
        self.head = nn.Linear(design.hidden, len(design.tools) + design.most + 1)
        nn.init.normal_(self.question.weight)  # its input has length one
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, features: Tensor) -> Subsets:
        audio, question = features[:, :AUDIO_FEATURES], features[:, AUDIO_FEATURES:]
        logits = self.head(nn.functional.gelu(self.question(question) + self.audio(audio)))
        return Subsets(*logits.split([len(self.design.tools), self.design.most + 1], dim=1))

    def named(self, mask: Sequence[bool]) -> Subset:
        return tuple(name for name, on in zip(self.design.tools, mask, strict=True) if on)

    @torch.no_grad()
    def choose(self, features: Tensor) -> list[Subset]:
        """The likeliest subset for each row."""
        if features.shape[1] != AUDIO_FEATURES + self.design.question_features:
            raise UserError(f"{self.design.encoder}: not the encoder that the policy learnt with")
        return [*map(self.named, self(features).mode().tolist())]

    def save(self, folder: Path) -> None:
        """A tagger of one's own goes with it, so that the folder can be moved."""
        config = self.design.model_dump(mode="json")
        tagger = load_tagger(self.design.kit.tagger)
        if isinstance(tagger, OwnTagger):
            config["kit"]["tagger"] = OWN_TAGGER
        with POLICIES.saving(folder, config) as scratch:
            safetensors.torch.save_file(self.state_dict(), scratch / WEIGHTS_FILE)
            if isinstance(tagger, OwnTagger):
                shutil.copytree(tagger.folder, scratch / OWN_TAGGER)

    @classmethod
    def load(cls, reference: str | Path) -> "Policy":
        folder = POLICIES.find(reference)
        design = POLICIES.read_settings(folder, Design)
        if design.kit.tagger == OWN_TAGGER:
            kit = design.kit.model_copy(update={"tagger": str(folder.resolve() / OWN_TAGGER)})
            design = design.model_copy(update={"kit": kit})
        POLICIES.load_weights(folder, policy := cls(design))
        return policy


def features_of(questions: Sequence[Question], toolbox: Toolbox, embed: Embedder) -> Tensor:
    """(questions, audio + question features). The choices and the answer are not among them."""
    audio = [toolbox.needed(summary, each.audio).values["features"] for each in questions]
    both = np.hstack([audio, embed([each.text for each in questions])])
    return torch.tensor(both, dtype=torch.float32)
