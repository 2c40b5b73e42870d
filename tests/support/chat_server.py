"""An OpenAI-style chat server on the loopback interface, with replies that a test scripts."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish="stop", likeliest=None):
    """A successful response. `likeliest` maps first tokens to their log-probabilities."""
    choice = {"index": 0, "message": {"role": "assistant", "content": content}}
    top = [{"token": token, "logprob": value} for token, value in (likeliest or {}).items()]
    logprobs = {"content": [{**top[0], "top_logprobs": top}]} if top else None
    return 200, {"choices": [{**choice, "finish_reason": finish, "logprobs": logprobs}]}


def failure(status, message="no", **fields):
    return status, {"error": {"message": message, **fields}}


@contextmanager
def chat_server(monkeypatch, respond):
    """Point the client at `respond(body) -> (status, JSON or bytes)`. Yields the bodies sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(body)
            status, reply = respond(body)
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        try:
            yield received
        finally:
            server.shutdown()
