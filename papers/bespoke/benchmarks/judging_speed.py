"""`bespoke judge` against a loopback server that takes 200 ms a call, and commands at scale."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from bespoke.benchmark import CRITERIA
from bespoke.building.drafts import Draft, Drafts
from bespoke.example import people
from icml26.costs import cost_of
from icml26.records import write_records

VERDICT = "\n".join(f"{name} Score: 3\n{name} Feedback: Fine." for name in CRITERIA.values())


class Server(ThreadingHTTPServer):
    request_queue_size, calls = 256, 0


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.2)
        self.server.calls += 1
        message = {"content": "true" if b"Claim:" in asked else VERDICT}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


def write_benchmark(folder, count):
    persons, answers = people(), []
    for number in range(count):
        person, user = persons[number % len(persons)], f"user{number // 5}"
        draft = {
            "query": f"{person.query} ({number})",
            "response_list": [person.judged(CRITERIA)],
            "gold_information": [point for point, _ in person.right],
        }
        Drafts(folder, user).save(str(number), Draft.model_validate(draft))
        answers.append(
            {"user": user, "query_id": number, "response": f"{person.response()} {number}"}
        )
    write_records(folder / "answers.jsonl", answers)


def write_export(path, count):
    message = {"author": {"role": "user"}, "content": {"parts": ["Which tea is best? " * 50]}}
    nodes = {str(n): {"parent": str(n - 1), "message": message} for n in range(10)}
    chats = [
        {"id": n, "create_time": 60 * n, "current_node": "9", "mapping": nodes}
        for n in range(count)
    ]
    path.write_text(json.dumps(chats))


with TemporaryDirectory() as scratch, Server(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "NO_PROXY": "127.0.0.1",
    }
    os.environ.pop("OPENAI_API_KEY", None)
    seconds = {}
    for count, concurrency in ((150, 1), (150, 32), (1500, 32)):
        write_benchmark(folder := Path(scratch, f"{count}-{concurrency}"), count)
        os.environ["ICML26_CACHE"], server.calls = str(folder / "cache"), 0
        line = (
            f"judge . answers.jsonl --model openai:x -o verdicts.jsonl --concurrency {concurrency}"
        )
        cost = cost_of("bespoke", *line.split(), folder=folder)
        seconds[count, concurrency] = cost.seconds
        print(
            f"{count:,} queries, {concurrency} at a time: {cost}, {server.calls:,} calls",
            flush=True,
        )
    print(f"speed-up: {seconds[150, 1] / seconds[150, 32]:.1f}×")
    server.calls = 0
    print(
        f"the last again: {cost_of('bespoke', *line.split(), folder=folder)}, {server.calls} calls"
    )
    print(f"its report: {cost_of('bespoke', 'report', 'verdicts.jsonl', folder=folder)}")
    write_export(export := folder / "conversations.json", 20_000)
    cost = cost_of("bespoke", "import", export, "-o", "mine", folder=folder)
    print(f"importing 20,000 chats, {export.stat().st_size / 1e6:.0f} MB: {cost}")
    server.shutdown()
