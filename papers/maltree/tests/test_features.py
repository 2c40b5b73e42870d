"""The three views, on harmless programs and report fixtures."""

import hashlib
import json
import platform
import subprocess
import sys
from pathlib import Path
from random import Random

import distlib
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from icml26.hub import ModelUnavailable
from maltree import Samples, read_samples
from maltree.defaults import IMAGE_MODEL, TEXT_MODEL
from maltree.features import parser_process
from maltree.features.executables import byte_histograms, describe
from maltree.features.extraction import extract
from maltree.features.fusion import fuse
from maltree.features.image import ImageEncoder, byte_picture
from maltree.features.reports import read_report
from maltree.features.text import TextEncoder
from maltree.reduction import Reducer, Training
from maltree.simulation import x86
from maltree.simulation.programs import first_program

LAUNCHERS = Path(distlib.__file__).parent
HASH = "ab" * 32
FILE, KEY = r"C:\Users\{}\AppData\run.exe", r"\Software\Run\updater"
REPORTS = {
    "cape": {
        "target": {"file": {"sha256": HASH}},
        "detections": "SomeFamily",
        "behavior": {
            "summary": {
                "write_files": [FILE.format("ann")],
                "write_keys": ["HKEY_CURRENT_USER" + KEY],
                "mutexes": ["Lock"],
            },
            "processes": [{"calls": [{"api": "Sleep"}, {"api": "Sleep"}]}],
        },
        "network": {"dns": [{"request": "example.org"}], "hosts": [{"ip": "192.0.2.1"}]},
    },
    "cuckoo": {
        "target": {"file": {"sha256": HASH.upper()}},
        "behavior": {
            "summary": {
                "file_written": [FILE.format("bob")],
                "regkey_written": ["HKEY_CURRENT_USER" + KEY],
                "mutex": ["lock"],
            },
            "apistats": {"1234": {"Sleep": 2}},
        },
        "network": {
            "domains": [{"domain": "example.org", "ip": "192.0.2.1"}],
            "hosts": ["192.0.2.1"],
        },
    },
    "virustotal": {
        "data": {
            "files_written": [FILE.format("<USER>")],
            "registry_keys_set": [{"key": "HKCU" + KEY, "value": "1"}],
            "mutexes_created": ["Lock"],
            "calls_highlighted": ["Sleep"],
            "dns_lookups": [{"hostname": "example.org"}],
            "ip_traffic": [{"destination_ip": "192.0.2.1", "destination_port": 80}],
            "files_opened": None,
        }
    },
}
REPORTS["virustotal-list"] = {
    "data": [{"id": f"{HASH}_Sandbox", "attributes": REPORTS["virustotal"]["data"]}]
}


def compiled(program):
    return x86.executable(
        (part.action, part.subject, b"".join(part.arithmetic)) for part in program
    )


@pytest.mark.parametrize("kind", REPORTS)
def test_every_sandbox_gives_the_same_facts(kind, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(REPORTS[kind]), "utf-8-sig")
    report = read_report(tmp_path / "report.json")
    assert report.sha256 == (None if kind == "virustotal" else HASH)
    assert {topic: sorted(lines) for topic, lines in report.facts.items()} == {
        "files": [r"writes c:\users\user\appdata\run.exe"],
        "registry": [r"sets hkcu\software\run\updater"],
        "mutexes": ["mutex lock"],
        "calls": ["calls sleep"],
        "network": ["connects to 192.0.2.1", "looks up example.org"],
    }


@pytest.mark.parametrize(
    ("name", "machine"), [("t32", "I386"), ("t64", "AMD64"), ("t64-arm", "ARM64")]
)
def test_a_windows_program_is_described(name, machine):
    content = (LAUNCHERS / f"{name}.exe").read_bytes()
    found = describe(content)
    assert f"Windows executable for {machine}" in found["facts"]["header"]
    assert "kernel32.dll CreateProcessW" in found["facts"]["imports"]
    assert any(line.startswith("code section .text") for line in found["facts"]["sections"])
    counts, by_entropy, opcodes = found["histograms"]
    assert counts == [content.count(value) for value in range(256)]
    assert sum(by_entropy) == pytest.approx(len(content))
    assert sum(opcodes) > 10_000
    assert (found["cut_short"], describe(content[:2000])["cut_short"]) == (False, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an ELF program")
def test_a_linux_program_is_described_even_without_its_section_table():
    content = Path("/bin/ls").read_bytes()
    assert "opendir" in describe(content)["facts"]["imports"]
    assert (describe(content)["cut_short"], describe(content[:2000])["cut_short"]) == (False, True)
    stripped = describe(content[:40] + bytes(8) + content[48:60] + bytes(4) + content[64:])
    assert any(line.startswith("code section LOAD") for line in stripped["facts"]["sections"])


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="x86-64 only")
def test_a_simulated_program_really_works(tmp_path):
    program = first_program(Random(0))
    (tmp_path / "program").write_bytes(compiled(program))
    (tmp_path / "program").chmod(0o700)
    printed = subprocess.run(
        tmp_path / "program", capture_output=True, text=True, check=True
    ).stdout
    assert printed.splitlines() == [part.subject for part in program if part.action == "print"]


def test_bad_files_are_listed_and_reports_find_their_samples(maltree, tmp_path):
    for folder in ("samples", "reports"):
        (tmp_path / folder).mkdir()
    good = {name: (LAUNCHERS / name).read_bytes() for name in ("t32.exe", "t64.exe", "w64.exe")}
    bad = {
        "cut.exe": good["t64.exe"][:90],
        "empty": b"",
        "note": b"hello",
        "z.exe": good["t32.exe"],
    }
    for name, content in (good | bad).items():
        (tmp_path / "samples" / name).write_bytes(content)
    by_hash = hashlib.md5(good["t64.exe"]).hexdigest()
    for name in ("t32.exe", by_hash):
        (tmp_path / f"reports/{name}.json").write_text(json.dumps(REPORTS["virustotal"]))
    for name, text in {"cut": '{"data": {', "other": "[1]", "idle": '{"data": {}}'}.items():
        (tmp_path / f"reports/{name}.json").write_text(text)
    (tmp_path / "labels.csv").write_text(f"id,family\nt32.exe,T\n{by_hash.upper()},T\n")
    result = maltree(
        "features", "samples", "--reports", "reports", "--views", "structural,behavioural",
        "--text-model", "hashing", "--labels", "labels.csv", "--ids", "name", "-o", "table.csv",
    )  # fmt: skip
    skipped = {Path(entry["file"]).name for entry in result["skipped"]}
    assert skipped == {*bad, "cut.json", "other.json", "idle.json"}
    assert result["views"] == {"structural": 3, "behavioural": 2}
    table = read_samples("table.csv")
    assert (table.ids, table.families.tolist()) == (list(good), ["T", "T", ""])
    behaviour = table.vectors.values[:, np.char.startswith(table.vectors.columns, "behavioural")]
    np.testing.assert_allclose((behaviour**2).sum(axis=1), [0.5, 0.5, 0], atol=1e-6)


def test_a_parser_crash_costs_one_sample(monkeypatch):
    dying = (
        "import os; from maltree.features import executables as e; real = e.describe; "
        "e.describe = lambda data: os._exit(139) if len(data) == {} else real(data); e._serve()"
    ).format((LAUNCHERS / "t32.exe").stat().st_size)
    monkeypatch.setattr(parser_process, "COMMAND", (sys.executable, "-c", dying))
    found = extract([LAUNCHERS / "t32.exe", LAUNCHERS / "t64.exe"], [], ["structural"], "hashing")
    assert list(found.names.values()) == ["t64.exe"]
    assert "crashed" in found.skipped[0][1]


def test_fusion_weighs_views_alike():
    fused = fuse(
        "ab", {"x": {"a": np.array([30, 40.0]), "b": np.array([0, 2.0])}, "y": {"a": [1e-3]}}
    )
    np.testing.assert_allclose(fused.values, [np.array([0.6, 0.8, 1]) / np.sqrt(2), [0, 1, 0]])


def test_bytes_become_pixels_in_reading_order():
    picture = byte_picture(bytes([255, 0, 0]) * 2048 + bytes([0, 9, 200]) * 2048)
    assert picture.shape == (224, 224, 3)
    assert (picture[:100] == [255, 0, 0]).all()
    assert (picture[-100:] == [0, 9, 200]).all()


def test_the_entropy_histogram_tells_padding_from_noise():
    noise = np.random.default_rng(0).integers(256, size=100_000, dtype=np.uint8)
    _, joint = byte_histograms(np.concatenate([np.zeros(100_000, np.uint8), noise]))
    by_level = joint.reshape(16, 16).sum(axis=1) / 200_000
    np.testing.assert_allclose(by_level[[0, 15]], 0.5, atol=0.02)


def pretrained(encoder, name):
    try:
        return encoder(name, "cpu")
    except ModelUnavailable as error:
        pytest.skip(str(error))


def test_the_pretrained_resnet_sees_that_launchers_are_alike():
    contents = [(LAUNCHERS / name).read_bytes() for name in ("t64.exe", "w64.exe")]
    pictures = map(byte_picture, [*contents, compiled(first_program(Random(0)))])
    vectors = pretrained(ImageEncoder, IMAGE_MODEL).encode(list(pictures))
    near, *far = pdist(vectors, "cosine")
    assert vectors.shape == (3, 2048)
    assert near < min(far)


def test_the_pretrained_text_model_knows_synonyms():
    lines = ["erases pictures", "deletes photos", "opens socket"]
    near, *far = pdist(
        pretrained(TextEncoder, TEXT_MODEL).encode([{"x": [line]} for line in lines])
    )
    assert near < min(far)


def test_an_embeddings_server_is_retried_and_asked_once_a_line(server, monkeypatch):
    asked = []

    def answer(request, body):
        asked.append(lines := json.loads(body)["input"])
        data = [
            {"index": i, "embedding": [line == "a", line == "b"]} for i, line in enumerate(lines)
        ]
        return (503, {}) if len(asked) == 1 else (200, {"data": data[::-1]})

    monkeypatch.setenv("OPENAI_BASE_URL", server(answer))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    encoder = TextEncoder("openai:any")
    assert encoder.encode([{"x": ["b"]}, {"x": ["a"]}]).tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(encoder.encode([{"x": ["a", "b"]}]), [[0.5**0.5] * 2])
    assert asked == [["a", "b"]] * 2


def test_the_reduction_learns_to_ignore_noise():
    random = np.random.default_rng(0)
    family = np.arange(900) % 3
    values = np.hstack([4 * np.eye(3)[family], np.zeros((900, 60))]) + random.normal(size=(900, 63))
    samples = Samples.of([*map(str, range(900))], values, [*map(str, family)])
    reducer = Reducer.fit(samples.take(np.arange(600)), Training(width=32, epochs=40), device="cpu")
    unseen, same = samples.take(np.arange(600, 900)), pdist(family[600:, None]) == 0

    def within_over_between(samples):
        distances = pdist(samples.vectors.values)
        return distances[same].mean() / distances[~same].mean()

    assert reducer.validation_accuracy > 0.9
    assert within_over_between(reducer.reduce(unseen)) < 0.6 < 0.85 < within_over_between(unseen)


def test_a_model_of_format_1_still_opens():
    reducer = Reducer.load(Path(__file__).parent / "saved_models" / "format-1")
    reduced = reducer.reduce(Samples.of(["a"], np.array([[1.0, 2.0]])))
    np.testing.assert_allclose(
        reduced.vectors.values, [[-0.542108, -0.703352, 0.459799]], atol=1e-5
    )
