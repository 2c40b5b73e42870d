"""Finds the samples in a file or a folder. docs/formats.md lists what is understood."""

from ultralif.readers.layouts import read_data, read_unlabelled

__all__ = ["read_data", "read_unlabelled"]
