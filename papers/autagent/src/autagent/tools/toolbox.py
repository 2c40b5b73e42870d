"""Runs tools on files: once each, within a time limit, and never ending the run."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from pydantic import PositiveFloat

from autagent import defaults
from autagent.clip import Clip
from autagent.tagging import Tagger, load_tagger
from autagent.tools import music, sounds, speakers
from autagent.tools.declaring import Finding, Tool
from autagent.tools.transcript import Transcriber
from icml26 import log
from icml26.audio import MAX_BYTES
from icml26.errors import UserError, one_line
from icml26.files import cache_dir, require_file
from icml26.hub import ModelUnavailable
from icml26.llm.cache import ReplyCache
from icml26.settings import Settings


class Kit(Settings):
    """The models behind the tools."""

    whisper: str = defaults.WHISPER
    tagger: str = defaults.TAGGER
    timeout: PositiveFloat = defaults.TIMEOUT_SECONDS


@dataclass(frozen=True)
class Failure:
    cause: str


def kept_outcomes() -> ReplyCache:
    """Every finding and answer so far."""
    return ReplyCache(cache_dir() / "autagent.sqlite")


class Toolbox:
    """The built-in tools and `extra` ones, which replace those of the same name."""

    def __init__(
        self,
        kit: Kit,
        extra: Sequence[Tool] = (),
        store: ReplyCache | None = None,
        device: str = "auto",
    ) -> None:
        self.kit, self.store = kit, store or ReplyCache(None)
        self.tagger: Tagger = load_tagger(kit.tagger, device)
        built_in = (
            *(music.tempo, music.pitch, music.key, music.chords),
            Transcriber(kit.whisper, device).as_tool(),
            *(speakers.speakers, sounds.events_tool(self.tagger), sounds.loudness),
        )
        self.tools = {each.name: each for each in (*built_in, *extra)}
        self.failures: Counter[str] = Counter()
        self._clip = lru_cache(maxsize=2)(lambda audio, _content: Clip(audio))
        self._digest, self._version = cache(_digest), cache(lambda each: each.version())
        self._known: dict[tuple[str, str], Finding | Failure] = {}
        self._unusable: dict[str, Failure] = {}
        self._overdue: dict[str, threading.Thread] = {}

    @cached_property
    def front_end(self) -> Tool:
        return sounds.front_end(self.tagger)

    def check(self, names: Sequence[str]) -> None:
        if unknown := [name for name in names if name not in self.tools]:
            raise UserError(
                f"there is no tool called {unknown[0]}; choose from {', '.join(self.tools)}, "
                "or name the file that holds it with --tools"
            )

    def digest(self, audio: Path) -> str:
        require_file(audio, MAX_BYTES)
        status = audio.stat()
        return self._digest(audio, status.st_mtime_ns, status.st_size)

    def clip(self, audio: Path) -> Clip:
        return self._clip(audio, self.digest(audio))

    def evidence(self, audio: Path, names: Sequence[str]) -> dict[str, Finding | Failure]:
        return {name: self.run(self.tools[name], audio) for name in names}

    def needed(self, tool: Tool, audio: Path) -> Finding:
        """For what the agent cannot do without, so that a failure is an error."""
        found = self._stored(tool, audio)
        if isinstance(found, Failure):
            raise UserError(f"{audio}: the {tool.name} failed: {found.cause}")
        return found

    def run(self, tool: Tool, audio: Path) -> Finding | Failure:
        """A bad file is an error. Any fault of the tool's is a `Failure`, told once."""
        place = tool.name, self.digest(audio)
        if place not in self._known:
            found = self._known[place] = self._unusable.get(tool.name) or self._usable(tool, audio)
            if isinstance(found, Failure):
                self.failures[tool.name] += 1
                if self.failures[tool.name] == 1:
                    log.warn(f"{audio}: going on without {tool.name}: {found.cause}")
        return self._known[place]

    def _usable(self, tool: Tool, audio: Path) -> Finding | Failure:
        try:
            return self._stored(tool, audio)
        except _Unprepared as error:
            return self._unusable.setdefault(tool.name, Failure(str(error)))

    def _stored(self, tool: Tool, audio: Path) -> Finding | Failure:
        digest = self.digest(audio)
        with _preparing():
            key = json.dumps([tool.name, self._version(tool), digest])
        if saved := self.store.get(key):
            return Finding(**saved)
        clip = self.clip(audio)
        _ = clip.samples  # a bad file is the user's error, not the tool's
        with _preparing():
            tool.prepare()
        if isinstance(found := self._within_limit(tool, clip), Finding):
            self.store.put(key, asdict(found))
        return found

    def _within_limit(self, tool: Tool, clip: Clip) -> Finding | Failure:
        """A thread cannot be stopped, so a tool that overran is not started again meanwhile."""
        if (late := self._overdue.get(tool.name)) and late.is_alive():
            return Failure("it is still busy with an earlier clip")
        result: Future[Finding | Failure] = Future()

        def attempt() -> None:
            try:
                result.set_result(tool(clip))
            except BaseException as error:  # a user's tool may even call `sys.exit`
                result.set_result(Failure(one_line(error)))

        worker = threading.Thread(target=attempt, daemon=True)
        worker.start()
        try:
            return result.result(self.kit.timeout)
        except TimeoutError:
            self._overdue[tool.name] = worker
            return Failure(f"no answer within {self.kit.timeout:g} s")


class _Unprepared(ModelUnavailable):
    """The tool's model cannot be had."""


@contextmanager
def _preparing() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise _Unprepared(error) from error


def _digest(audio: Path, *_when_and_size: int) -> str:
    with audio.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
