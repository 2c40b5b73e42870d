"""Fetches one URL: retried when the fault may pass, abandoned at once when it will not."""

import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests
from urllib3.exceptions import MaxRetryError

from icml26 import log
from icml26.errors import UserError

ATTEMPTS = 3
FIRST_WAIT_SECONDS = 0.5
TIMEOUT_SECONDS = (3.05, 30)  # to connect, and between bytes
PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class _Megabytes:
    """The progress bar interface of pooch, drawn by `log.progress`."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self.total = self._received = 0
        self._advance = advance

    def update(self, count: int) -> None:
        before, self._received = self._received, min(self._received + count, self.total or 2**63)
        self._advance(self._received // 10**6 - before // 10**6)

    def reset(self) -> None:
        """Called before a last `update(total)`, which the cap above absorbs."""

    close = reset


def download(url: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    log.info(f"downloading {url}")
    for attempt in range(ATTEMPTS):
        try:
            with log.progress("MB received", None) as advance:
                downloader = pooch.HTTPDownloader(
                    progressbar=_Megabytes(advance), chunk_size=1 << 16, timeout=TIMEOUT_SECONDS
                )
                downloader(url, str(target), None)
            break
        except requests.RequestException as error:
            cause, may_pass = _explain(error, url)
            if not may_pass or attempt == ATTEMPTS - 1:
                raise UserError(cause) from error
            time.sleep(FIRST_WAIT_SECONDS * 2**attempt)
    with target.open("rb") as stream:
        start = stream.read(512).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith((b"<!doctype html", b"<html")) and target.suffix != ".html":
        raise UserError(f"{url} sent a web page in place of the file (a login or a proxy?)")


def _explain(error: requests.RequestException, url: str) -> tuple[str, bool]:
    if error.response is not None:
        status = error.response.status_code
        return f"{url} answered HTTP {status}", status in PASSING_STATUSES
    if error.args and isinstance(error.args[0], MaxRetryError):  # no connection was ever made
        trouble = "trust" if isinstance(error, requests.exceptions.SSLError) else "reach"
        return f"cannot {trouble} {urlsplit(url).netloc}", False
    return f"the download of {url} was cut short", True
