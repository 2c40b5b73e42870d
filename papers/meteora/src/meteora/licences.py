"""The embedded benchmark: licence texts that the `spdx` package carries, with model-labelled
questions. Each label is a quotation, so its span is found and never typed."""

import json
import re
from importlib.resources import files
from pathlib import Path

from meteora.documents import read_plain

BENCHMARK_FILE = "benchmarks/licences.json"


def write_licences(folder: Path) -> None:
    """Write them in LegalBench-RAG's layout."""
    tests = []
    for subfolder in ("corpus", "benchmarks"):
        (folder / subfolder).mkdir()
    for line in files("meteora").joinpath("licence_questions.jsonl").read_bytes().splitlines():
        label = json.loads(line)
        name = f"{label['licence']}.txt"
        text = read_plain(Path(str(files("spdx") / "data" / name)))
        (folder / "corpus" / name).write_bytes(text.encode())
        (match,) = re.finditer(r"\s+".join(map(re.escape, label["quote"].split())), text)
        snippet = {"file_path": name, "span": match.span(), "answer": match[0]}
        tests.append(
            {"query": label["question"], "snippets": [snippet], "answers": label["answers"]}
        )
    (folder / BENCHMARK_FILE).write_bytes(json.dumps({"tests": tests}, indent=1).encode())
