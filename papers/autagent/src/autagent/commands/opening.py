"""From a command's options to a toolbox or an agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autagent.defaults import Hearing
from autagent.tools.declaring import Tool, tools_in
from autagent.tools.toolbox import Kit, Toolbox, kept_outcomes
from icml26 import log
from icml26.settings import from_options

if TYPE_CHECKING:
    from autagent.agent import Agent


@dataclass(frozen=True)
class Equipment:
    files: Sequence[Path]
    whisper: str | None
    tagger: str | None
    timeout: float | None
    cache: bool
    device: str

    def toolbox(self) -> Toolbox:
        store = kept_outcomes() if self.cache else None
        return Toolbox(from_options(Kit, **self._given()), self._extra(), store, self.device)

    def agent(self, policy: str, reasoner: str | None, hearing: Hearing) -> "Agent":
        from autagent.agent import Agent

        extra, kit = self._extra(), self._given()
        return Agent.load(policy, reasoner, hearing, extra, self.device, self.cache, **kit)

    def _extra(self) -> list[Tool]:
        return [tool for path in self.files for tool in tools_in(path)]

    def _given(self) -> dict[str, Any]:
        kit = {"whisper": self.whisper, "tagger": self.tagger, "timeout": self.timeout}
        return {name: value for name, value in kit.items() if value is not None}


def tell_failures(toolbox: Toolbox) -> dict[str, int]:
    for name, count in toolbox.failures.items():
        log.warn(f"{name} failed on {count:,} clip(s), whose questions were asked without it")
    return dict(toolbox.failures)
