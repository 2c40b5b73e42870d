"""Finds a user's own function from `module:function` or `file.py:function`."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icml26.errors import UserError, one_line


def load_function(name: str) -> Callable[..., Any]:
    """The function, wrapped so that whatever it raises becomes one line that names it."""
    place, _, attribute = name.rpartition(":")
    if not (place and attribute.isidentifier()):
        raise UserError(f"{name}: expected file.py:function or module:function")
    try:
        function = getattr(_import(place), attribute)
    except Exception as error:
        raise UserError(f"{name}: cannot be loaded ({one_line(error)})") from error

    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise UserError(f"{name} failed: {one_line(error)}") from error

    return guarded


def _import(place: str) -> Any:
    """As under `python file.py` or `python -m module`, the code can import its neighbours."""
    is_file = place.endswith(".py")
    sys.path.insert(0, str(Path(place).resolve().parent if is_file else Path.cwd()))
    spec = importlib.util.spec_from_file_location("mecat_plugin", place) if is_file else None
    if spec is None or spec.loader is None:
        return importlib.import_module(place)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
