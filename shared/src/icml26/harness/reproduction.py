"""Everything that a paper declares to the harness."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import PositiveInt

from icml26.data import Dataset
from icml26.errors import UserError
from icml26.harness.claims import Claim
from icml26.harness.exhibits import Exhibit
from icml26.harness.units import Runs, Unit
from icml26.pinned import MINIATURE
from icml26.settings import Settings, with_overrides


class Profile(Settings):
    """The base of a paper's config. Its profiles are instances of one subclass."""

    seeds: PositiveInt

    def has_miniature(self) -> bool:
        return f'"{MINIATURE}"' in self.model_dump_json()


Config = TypeVar("Config", bound=Profile)


@dataclass(frozen=True)
class Reproduction(Generic[Config]):
    paper: str
    title: str
    package: str
    """The import name. A change to any of its source files invalidates saved units."""
    datasets: Sequence[Dataset]
    profiles: Mapping[str, Config]
    stages: Sequence[Callable[[Config, Runs], Iterable[Unit]]]
    """Run in order. Each sees the runs before it, which may have failed or not run at all."""
    claims: Callable[[Config], Iterable[Claim]]
    scale: Callable[[Config], str]
    """A few sentences on the scale at which the verdicts hold."""
    exhibits: Callable[[Config, Runs], Iterable[Exhibit]] = lambda config, runs: ()
    best_models: Callable[[Runs], Mapping[str, Path]] = lambda runs: {}
    """Model folders, by the name under which the tool commands are to find them."""
    resolve_device: Callable[[str], str] = lambda requested: "cpu"
    single_threaded: bool = False
    """Units are small: each gets one thread, and on a CPU one runs on every core by default."""

    def configure(self, profile: str, overrides: Sequence[str] = ()) -> Config:
        if profile not in self.profiles:
            choices = ", ".join(self.profiles)
            raise UserError(f"{self.paper} has no {profile} profile; choose from {choices}")
        return with_overrides(self.profiles[profile], overrides)
