"""Data sets: declared once, then found in the cache, in a mirror or at their URLs."""

from icml26.data.declare import (
    Archive,
    Dataset,
    Download,
    Generated,
    PackageFile,
    github_archive,
    github_file,
)
from icml26.data.lookup import DataUnavailable, LocalData, cached_folder, fetch, verify

__all__ = [
    "Archive",
    "DataUnavailable",
    "Dataset",
    "Download",
    "Generated",
    "LocalData",
    "PackageFile",
    "cached_folder",
    "fetch",
    "github_archive",
    "github_file",
    "verify",
]
