"""What a tool is, and how a user's function becomes one."""

import hashlib
import importlib.util
import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autagent.clip import Clip
from icml26 import tonality
from icml26.errors import UserError, one_line
from icml26.files import require_file
from icml26.records import tidy

MAX_CHARACTERS = 4000
ANALYSES = ("clip.py", "tagging.py", "tools/smoothing.py")
RESERVED = ("policy", "none", "all", "random", "prompted", "oracle")


@dataclass(frozen=True)
class Finding:
    """The reasoner reads `text`. `values` are the same facts for a program."""

    text: str
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    function: Callable[[Clip], Any]
    version: Callable[[], str]
    """Findings are reused only under the same version."""
    prepare: Callable[[], object] = lambda: None
    """Slow set-up, such as loading a model, which has no time limit."""

    def __call__(self, clip: Clip) -> Finding:
        found = self.function(clip)
        if found is None:
            raise ValueError("it returned nothing")
        if isinstance(found, Mapping):
            found = Finding("; ".join(f"{key}: {value}" for key, value in found.items()), found)
        elif not isinstance(found, Finding):
            found = Finding(found if isinstance(found, str) else f"{self.name}: {found}")
        values = json.loads(json.dumps(dict(found.values), default=lambda each: each.tolist()))
        return Finding(tidy(found.text)[:MAX_CHARACTERS], values)


def source_version(function: Callable[..., Any]) -> str:
    """The digest of the file that holds the function, and of the shared analyses."""
    code = getattr(function, "__code__", None)
    source = repr(code and (code.co_code, code.co_consts, code.co_names))
    with suppress(OSError, TypeError):
        source = Path(inspect.getfile(function)).read_text("utf-8", "replace")
    package = Path(inspect.getfile(Clip)).parent
    shared = (*(package / name for name in ANALYSES), Path(inspect.getfile(tonality)))
    return hashlib.sha256(source.encode() + b"".join(map(Path.read_bytes, shared))).hexdigest()


def tool(function: Callable[[Clip], Any]) -> Tool:
    """Decorates a function of a `Clip` that returns text, a number, a dict or a `Finding`.

    The first line of its docstring describes it.
    """
    name = function.__name__
    if name in RESERVED or not re.fullmatch(r"\w+", name):
        raise UserError(f"a tool cannot be called {name}")
    description = (inspect.getdoc(function) or name).splitlines()[0].rstrip(".")
    version = source_version(function)
    return Tool(name, description, function, lambda: version)


def tools_in(path: Path) -> list[Tool]:
    """Runs the Python file."""
    require_file(path, 10_000_000)
    spec = importlib.util.spec_from_file_location(f"autagent_tools_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise UserError(f"{path}: not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UserError(f"{path}: {one_line(error)}") from error
    if not (found := [each for each in vars(module).values() if isinstance(each, Tool)]):
        raise UserError(f"{path}: no function in it is marked with @autagent.tool")
    return found
