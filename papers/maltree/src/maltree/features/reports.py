"""What a sample did in a sandbox, from a CAPE, Cuckoo or VirusTotal report."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.errors import UserError
from icml26.tables import read_text
from maltree.features.facts import Facts, thinned

MAX_BYTES = 500_000_000

# Each topic's verbs, and the keys under which the three formats list them. Detections and
# signature names are left out: they often spell the family, which would leak the label.
ACTIONS = {
    "files": {
        "opens": "files file_opened file_exists files_opened",
        "reads": "read_files file_read",
        "writes": "write_files file_written file_created files_written files_dropped",
        "deletes": "delete_files file_deleted files_deleted",
    },
    "registry": {
        "opens": "keys regkey_opened registry_keys_opened",
        "reads": "read_keys regkey_read",
        "sets": "write_keys regkey_written registry_keys_set",
        "deletes": "delete_keys regkey_deleted registry_keys_deleted",
    },
    "processes": {
        "runs": "executed_commands command_line command_executions processes_created",
        "installs service": "created_services services_created",
        "starts service": "started_services services_started",
        "loads": "dll_loaded modules_loaded",
    },
    "mutexes": {"mutex": "mutexes mutex mutexes_created mutexes_opened"},
    "network": {
        "looks up": "dns domains resolves_host dns_lookups",
        "connects to": "hosts connects_ip ip_traffic",
        "requests": "http fetches_url http_conversations",
    },
    "calls": {"calls": "resolved_apis calls_highlighted"},
}
SUBJECT_KEYS = (
    "path",
    "key",
    "hostname",
    "domain",
    "request",
    "destination_ip",
    "ip",
    "url",
    "uri",
)
SANDBOX_DETAILS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\(users|documents and settings)\\[^\\]+", r"\\users\\user"),
        (r"^/home/[^/]+", "/home/user"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "guid"),
        (r"s-1-5-21(-\d+)+", "sid"),
        (r"[0-9a-f]{32,}", "hash"),
        (r"^hkey_local_machine", "hklm"),
        (r"^hkey_current_user", "hkcu"),
    )
]


@dataclass(frozen=True)
class Report:
    facts: Facts
    sha256: str | None
    """Of the sample, where the report names it."""


def read_report(path: Path) -> Report:
    """Raises `ValueError` with the cause if the file is no report, or records nothing."""
    try:
        report = json.loads(read_text(path, MAX_BYTES))
    except UserError as error:
        raise ValueError(str(error).removeprefix(f"{path}: ")) from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({error})") from error
    facts: dict[str, list[str]] = defaultdict(list)
    if _at(report, "behavior") is not None:
        listings = [_at(report, "behavior", "summary"), _at(report, "network")]
        sha256 = _at(report, "target", "file", "sha256")
        facts["calls"] += (f"calls {api.lower()}" for api in _called_apis(report["behavior"]))
    elif (data := _at(report, "data")) is not None:
        entries = data if isinstance(data, list) else [data]
        listings = [_at(entry, "attributes") or entry for entry in entries]
        sha256 = _at(entries[0], "id") if entries else None
    else:
        raise ValueError("not a CAPE, Cuckoo or VirusTotal behaviour report")
    for topic, verbs in ACTIONS.items():
        for verb, keys in verbs.items():
            items = (item for part in listings for key in keys.split() for item in _list(part, key))
            facts[topic] += (f"{verb} {subject}" for subject in map(_subject, items) if subject)
    if not (kept := thinned(facts)):
        raise ValueError("the report records no behaviour")
    named = re.match(r"[0-9a-f]{64}", str(sha256).lower())
    return Report(kept, named[0] if named else None)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: Any, key: str) -> list[Any]:
    return found if isinstance(found := _at(value, key), list) else []


def _called_apis(behavior: Any) -> Iterator[str]:
    for process in _list(behavior, "processes"):
        yield from (str(api) for call in _list(process, "calls") if (api := _at(call, "api")))
    if isinstance(by_process := _at(behavior, "apistats"), dict):
        for counts in by_process.values():
            yield from counts if isinstance(counts, dict) else ()


def _subject(item: Any) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in SUBJECT_KEYS if item.get(key)), None)
    text = item.lower() if isinstance(item, str) else ""
    for pattern, plain in SANDBOX_DETAILS:
        text = pattern.sub(plain, text)
    return text
