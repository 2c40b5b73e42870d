"""Keeps processes from spoiling numba's cache of a package. Needs numba."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from filelock import FileLock
from numba import config
from numba.core import event
from platformdirs import user_cache_path

LOCK_FILE = "compiling.lock"


class _Turns(event.Listener):  # type: ignore[misc]
    def __init__(self, lock: Path) -> None:
        self._lock = FileLock(lock)
        with self._lock:  # fails now if the folder is read-only or has no locks
            pass

    def on_start(self, _: object) -> None:
        self._lock.acquire()

    def on_end(self, _: object) -> None:
        self._lock.release()


@cache
def compile_in_turn(package: ModuleType) -> None:
    """From now on, numba compiles in one process at a time. Call before using `package`.

    numba caches a gufunc's kernel and its wrapper apart. Two processes that compile it at once
    can leave halves that do not match, and then every later call is a segmentation fault.
    """
    # The lock goes where numba puts the cache: in the first of these that it can write to.
    places = config.CACHE_DIR, Path(package.__path__[0], "__pycache__"), user_cache_path("numba")
    for place in filter(None, places):
        with suppress(OSError, NotImplementedError):
            event.register("numba:compiler_lock", _Turns(Path(place, LOCK_FILE)))
            return
