"""Runs SELECT queries on an embedded Oxigraph store, or at a SPARQL endpoint."""

import json
import time
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyoxigraph
import requests

from icml26.errors import UserError, one_line

ATTEMPTS = 3
RETRIED = frozenset({429, 502, 503})
MAX_REPLY_BYTES = 200_000_000


class Term(NamedTuple):
    text: str
    datatype: str | None = None
    """None for an IRI or a blank node."""
    language: str = ""


class Rows(NamedTuple):
    rows: list[tuple[Term, ...]]
    partial: bool = False
    """The server stopped early, so rows are missing and counts may be low."""


class QueryFailed(UserError):
    """This query failed or ran out of time. Another may work."""


class Backend(Protocol):
    def select(self, query: str) -> Rows: ...


class Embedded:
    def __init__(self, folder: Path) -> None:
        try:
            self.store = pyoxigraph.Store.read_only(str(folder))
        except (OSError, RuntimeError) as error:
            raise UserError(f"{folder}: the store is damaged ({one_line(error)[:160]})") from error

    def select(self, query: str) -> Rows:
        try:
            solutions: Any = self.store.query(query)
            return Rows([tuple(map(_term, row)) for row in solutions if None not in row])
        except SyntaxError as error:
            raise QueryFailed("a name in the query is not a valid IRI") from error


def _term(term: Any) -> Term:
    if isinstance(term, pyoxigraph.Literal):
        return Term(term.value, term.datatype.value, term.language or "")
    return Term(term.value)


class Endpoint:
    def __init__(self, url: str, timeout: float) -> None:
        self.url, self._timeout, self._session = url, timeout, requests.Session()
        self._session.headers["Accept"] = "application/sparql-results+json"
        self._session.headers["User-Agent"] = "icml26-kbqar1"

    def select(self, query: str) -> Rows:
        response, body = self._post(query)
        if response.status_code in (400, 408, 500, 504):
            raise QueryFailed(
                f"the endpoint gave up: {' '.join(body[:200].decode(errors='replace').split())}"
            )
        if not response.ok:
            raise UserError(f"{self.url}: the endpoint answered {response.status_code}")
        try:
            reply = json.loads(body)
            variables, bindings = reply["head"]["vars"], reply["results"]["bindings"]
            bound = (row for row in bindings if all(name in row for name in variables))
            rows = [tuple(_bound(row[name]) for name in variables) for row in bound]
        except (ValueError, KeyError, TypeError) as error:
            if body.lstrip().startswith(b"{"):
                raise QueryFailed("the endpoint's reply broke off") from error
            raise UserError(f"{self.url}: does not answer with SPARQL results") from error
        # Virtuoso answers 200 with what it has so far, and says so only in these headers.
        headers = response.headers
        stopped = "X-SPARQL-MaxRows" in headers or "X-SPARQL-Anytime" in headers
        return Rows(rows, stopped or headers.get("X-SQL-State") == "S1TAT")

    def _post(self, query: str) -> tuple[requests.Response, bytes]:
        for attempt in range(1, ATTEMPTS + 1):
            deadline, body = time.monotonic() + self._timeout, bytearray()
            try:
                response = self._session.post(
                    self.url, {"query": query}, timeout=self._timeout, stream=True
                )
            except requests.ReadTimeout as error:
                raise QueryFailed(f"the query took more than {self._timeout:g} s") from error
            except requests.RequestException as error:
                if attempt == ATTEMPTS or isinstance(error, ValueError):
                    raise UserError(f"{self.url}: cannot reach the endpoint") from error
                continue
            with response:
                if response.status_code in RETRIED and attempt < ATTEMPTS:
                    wait = response.headers.get("Retry-After", "")
                    time.sleep(min(int(wait) if wait.isdecimal() else attempt, self._timeout))
                    continue
                try:
                    for chunk in response.iter_content(65536):
                        body += chunk
                        if time.monotonic() > deadline or len(body) > MAX_REPLY_BYTES:
                            raise QueryFailed("the endpoint's reply is too long or too slow")
                except requests.RequestException as error:
                    raise QueryFailed("the endpoint's reply broke off") from error
            break
        return response, bytes(body)


def _bound(value: dict[str, str]) -> Term:
    if value["type"] in ("uri", "bnode"):
        return Term(value["value"])
    return Term(value["value"], value.get("datatype", ""), value.get("xml:lang", ""))
