"""Polyphonia: change one instrument in a mix, and leave the rest alone."""

from typing import TYPE_CHECKING

from icml26.exports import lazily

if TYPE_CHECKING:
    from polyphonia.audioldm2 import AudioLDM2
    from polyphonia.editor import Editor
    from polyphonia.model import Model
    from polyphonia.names import Method
    from polyphonia.options import Editing, Request
    from polyphonia.separators import BuiltIn, Demucs
    from polyphonia.streaming import edit_file

__all__ = [
    "AudioLDM2",
    "BuiltIn",
    "Demucs",
    "Editing",
    "Editor",
    "Method",
    "Model",
    "Request",
    "edit_file",
]

__getattr__ = lazily(
    __name__,
    {
        "audioldm2": ["AudioLDM2"],
        "editor": ["Editor"],
        "model": ["Model"],
        "names": ["Method"],
        "options": ["Editing", "Request"],
        "separators": ["BuiltIn", "Demucs"],
        "streaming": ["edit_file"],
    },
)
