"""First-submission dates from VirusTotal: cached, rate-limited and resumable."""

import os
import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import requests

from icml26 import log
from icml26.errors import UserError
from icml26.files import cache_dir
from maltree.samples import HASH, Dates

CACHE_FORMAT = 1
PUBLIC_API = "https://www.virustotal.com/api/v3"
ATTEMPTS = 4
RESUME = "the answers so far are cached, and the same command goes on from there"


class Unfinished(UserError):
    """The lookups stopped early, and can be resumed."""


@dataclass
class VirusTotal:
    """Only hashes are sent, never a file."""

    key: str = field(default_factory=lambda: os.environ.get("VT_API_KEY", ""), repr=False)
    url: str = field(default_factory=lambda: os.environ.get("VT_API_URL", PUBLIC_API))
    per_minute: float = 4
    cache: Path = field(default_factory=lambda: cache_dir() / "maltree" / "virustotal.sqlite")
    _next_request: float = field(default=0.0, init=False)

    def first_seen(self, ids: Sequence[str], cached_only: bool = False) -> Dates:
        """NaT for an id that is not an MD5, SHA-1 or SHA-256, or that VirusTotal does not know."""
        hashes = [name.lower() for name in ids]
        wanted = list(dict.fromkeys(filter(HASH.fullmatch, hashes)))
        if not wanted:
            raise UserError("VirusTotal needs ids that are MD5, SHA-1 or SHA-256 hashes")
        try:
            with closing(self._open_cache()) as cache, requests.Session() as session:
                known = dict(cache.execute("SELECT hash, first_submission FROM files"))
                if pending := [name for name in wanted if name not in known and not cached_only]:
                    if not re.fullmatch(r"[!-~]+", self.key.strip()):
                        raise UserError("set VT_API_KEY to your VirusTotal key")
                    minutes = len(pending) / self.per_minute
                    log.info(f"asking VirusTotal for {len(pending):,} dates: {minutes:,.0f} min")
                for name in log.track(pending, "VirusTotal"):
                    known[name] = self._ask(session, name)
                    with cache:
                        cache.execute("REPLACE INTO files VALUES (?, ?)", (name, known[name]))
        except sqlite3.Error as error:
            raise UserError(f"{self.cache}: the cache is unusable ({error})") from error
        return np.array([known.get(name) for name in hashes], "M8[s]").astype("M8[D]")

    def _open_cache(self) -> sqlite3.Connection:
        self.cache.parent.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(self.cache)
        (version,) = cache.execute("PRAGMA user_version").fetchone()
        if version > CACHE_FORMAT:
            cache.close()
            raise UserError(f"{self.cache}: written by a newer release; upgrade maltree")
        cache.execute("CREATE TABLE IF NOT EXISTS files (hash TEXT PRIMARY KEY, first_submission)")
        cache.execute(f"PRAGMA user_version = {CACHE_FORMAT}")
        return cache

    def _ask(self, session: requests.Session, name: str) -> int | None:
        interval = 60 / self.per_minute
        for attempt in range(ATTEMPTS):
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            # Four intervals outlast a minute's quota; if that does not help, the day's is spent.
            self._next_request = time.monotonic() + interval * 2**attempt
            try:
                reply = session.get(
                    f"{self.url.rstrip('/')}/files/{name}",
                    headers={"x-apikey": self.key.strip()},
                    timeout=30,
                    allow_redirects=False,  # a redirect would take the key along
                )
                if reply.status_code == 200:
                    seconds = reply.json()["data"]["attributes"].get("first_submission_date")
                    return int(seconds) if seconds else None
                if reply.status_code == 404 and reply.json()["error"]["code"] == "NotFoundError":
                    return None
            except (ValueError, KeyError, TypeError, AttributeError):
                cause = "the reply is not VirusTotal's JSON"
                continue
            except requests.RequestException as error:
                cause = f"no answer ({type(error).__name__})"
                continue
            if reply.status_code in (401, 403):
                raise UserError(f"{self.url}: the key was refused (HTTP {reply.status_code})")
            spent = reply.status_code == 429
            cause = "the quota is spent" if spent else f"HTTP {reply.status_code}"
        raise Unfinished(f"{self.url}: {cause}; {RESUME}")
