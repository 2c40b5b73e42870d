"""Runs calls in this process or in several, so that one call's crash costs only that call."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal, TypeVar

from threadpoolctl import ThreadpoolController

from icml26 import log
from icml26.data import DataUnavailable
from icml26.errors import one_line
from icml26.harness.units import NotRun
from icml26.hub import ModelUnavailable

Key = TypeVar("Key")

_thread_pools: ThreadpoolController | None = None


@dataclass(frozen=True)
class Trouble:
    status: Literal["failed", "not run"]
    cause: str
    traceback: str = ""


def attempt(call: Callable[[], None], threads: int | None) -> Trouble | None:
    global _thread_pools
    _thread_pools = _thread_pools or ThreadpoolController()  # finding the libraries is slow
    try:
        with _thread_pools.limit(limits=threads) if threads else nullcontext():
            call()
    except (NotRun, DataUnavailable, ModelUnavailable) as missing:
        return Trouble("not run", str(missing))
    except Exception as error:
        return Trouble("failed", one_line(error), traceback.format_exc())
    finally:
        _return_freed_memory()
    return None


def _return_freed_memory() -> None:
    """glibc keeps the pages of a freed model, so each unit would add gigabytes to the next."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _start_worker(threads: int | None) -> None:
    log.silence()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it and ends the workers
    if threads:
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"):  # the last is JAX's
            os.environ[name] = str(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Workers:
    """Each worker is a pool of one, because a pool breaks whole when any of its processes dies."""

    def __init__(self, jobs: int, threads: int | None) -> None:
        self._jobs, self._threads = jobs, threads
        self._idle: list[ProcessPoolExecutor] = []
        self._other_children = set(multiprocessing.active_children())

    def close(self) -> None:
        """Idle workers end in their own time: a terminated one leaks its semaphores."""
        try:
            for worker in self._idle:
                worker.shutdown()
        finally:
            for child in set(multiprocessing.active_children()) - self._other_children:
                child.terminate()

    def run(self, calls: Mapping[Key, Callable[[], None]]) -> Iterator[tuple[Key, Trouble | None]]:
        """Yield each call's key as it ends, with what went wrong, if anything."""
        if self._jobs == 1:
            yield from ((key, attempt(call, self._threads)) for key, call in calls.items())
            return
        waiting = list(reversed(list(calls)))
        busy: dict[Future[Trouble | None], tuple[Key, ProcessPoolExecutor]] = {}
        while waiting or busy:
            while waiting and len(busy) < self._jobs:
                key, worker = waiting.pop(), self._idle.pop() if self._idle else self._new_worker()
                busy[worker.submit(attempt, calls[key], self._threads)] = key, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                key, worker = busy.pop(future)
                try:
                    trouble = future.result()
                    self._idle.append(worker)
                except BrokenProcessPool:
                    trouble = Trouble("failed", "its process died (out of memory?)")
                yield key, trouble

    def _new_worker(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")  # forking is unsafe once a GPU is in use
        return ProcessPoolExecutor(1, spawn, _start_worker, (self._threads,))
