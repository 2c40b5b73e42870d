"""The annotation page's server. It listens on loopback, under an address that nobody can guess."""

import json
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError

from bespoke.benchmark import CRITERIA
from bespoke.building.drafts import Draft, Drafts, Outdated
from icml26.errors import UserError, one_line
from icml26.settings import first_problem

MAX_BYTES = 5_000_000
ASSETS = {"": ("annotate.html", "text/html"), "annotate.js": ("annotate.js", "text/javascript")}
POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'"


class AnnotationServer(ThreadingHTTPServer):
    def __init__(self, drafts: Drafts, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"--port {port}: {error.strerror}") from error
        self.drafts, self.prefix, self.lock = (
            drafts,
            f"/{secrets.token_urlsafe(16)}/",
            threading.Lock(),
        )

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}{self.prefix}"


class _Handler(BaseHTTPRequestHandler):
    server: AnnotationServer

    def do_GET(self) -> None:
        if (route := self._route()) in ASSETS:
            name, kind = ASSETS[route]
            self._send(
                HTTPStatus.OK, files("bespoke").joinpath("templates", name).read_bytes(), kind
            )
        elif route == "drafts":
            try:
                drafts = self.server.drafts
                self._reply(
                    HTTPStatus.OK,
                    user=drafts.user,
                    criteria=CRITERIA,
                    drafts=[*drafts.all().items()],
                )
            except (UserError, OSError) as error:
                self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, error=one_line(error))
        else:
            self._reply(
                HTTPStatus.NOT_FOUND, error="open the address that `bespoke annotate` printed"
            )

    def do_PUT(self) -> None:
        route, size = self._route() or "", self.headers.get("Content-Length", "")
        if not route.startswith("drafts/"):
            return self._reply(HTTPStatus.NOT_FOUND, error="the server has been restarted")
        if not size.isdecimal() or int(size) > MAX_BYTES:
            return self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, error="a query is past 5 MB")
        try:
            draft = Draft.model_validate_json(self.rfile.read(int(size)))
            with self.server.lock:
                revision = self.server.drafts.save(unquote(route.removeprefix("drafts/")), draft)
        except Outdated:
            return self._reply(
                HTTPStatus.CONFLICT,
                error="it was changed in another tab; copy your text and reload",
            )
        except ValidationError as error:
            return self._reply(HTTPStatus.BAD_REQUEST, error=first_problem(error))
        except (UserError, OSError) as error:
            return self._reply(HTTPStatus.BAD_REQUEST, error=one_line(error))
        return self._reply(HTTPStatus.OK, revision=revision)

    def _route(self) -> str | None:
        prefix = self.server.prefix
        known = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
        return self.path[len(prefix) :] if known else None

    def _reply(self, status: HTTPStatus, **fields: Any) -> None:
        self._send(status, json.dumps(fields).encode(), "application/json")

    def _send(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
