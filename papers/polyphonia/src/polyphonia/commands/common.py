"""Opens the backbone and the separator that a command was asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from icml26 import UserError
from icml26.devices import torch_device
from icml26.settings import with_overrides
from polyphonia.backbone import Backbone
from polyphonia.editor import Editor
from polyphonia.loading import open_backbone
from polyphonia.model import Model
from polyphonia.names import AUDIOLDM2, DEFAULT_MODEL, Method, PriorSource
from polyphonia.separators import BuiltIn, Demucs, Separator


class Choices(NamedTuple):
    backbone: str | None
    prior: PriorSource
    assignments: Sequence[str]
    seed: int
    device: str

    def open_backbone(self) -> Backbone:
        device = torch_device(self.device)
        default = AUDIOLDM2 if device == "cuda" else DEFAULT_MODEL
        return open_backbone(self.backbone or default, device)

    def editor(self, backbone: Backbone, method: Method) -> Editor:
        editing = with_overrides(backbone.defaults(method), self.assignments)
        if editing.method != method:
            raise UserError("--set method: use --method")
        return Editor(backbone, editing)

    def open_separator(self, backbone: Backbone) -> Separator:
        if isinstance(backbone, Model) and self.prior != PriorSource.demucs:
            return BuiltIn(backbone)
        if self.prior == PriorSource.builtin:
            return BuiltIn(Model.load(DEFAULT_MODEL, backbone.device))
        return Demucs.load(backbone.device)
