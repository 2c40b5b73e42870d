import gzip
import hashlib
import io
import os
import socket
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from icml26 import UserError
from icml26.data import (
    Archive,
    Dataset,
    DataUnavailable,
    Download,
    cached_folder,
    download,
    fetch,
    verify,
)

CONTENT = b"one,two\n" * 1000


def digest(files):
    """What `sha256sum * | sha256sum` prints."""
    listing = "".join(f"{hashlib.sha256(files[n]).hexdigest()}  {n}\n" for n in sorted(files))
    return hashlib.sha256(listing.encode()).hexdigest()


def declare(source, files=None):
    sha256 = digest(files or {"a.csv": CONTENT})
    return Dataset("numbers", "", (source,), r"[\w/]+\.csv(\.gz)?", sha256, 1, "MIT", "us")


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path / "deep" / "cache"))
    monkeypatch.setenv("ICML26_DATA_MIRROR", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ICML26_OFFLINE")
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def server():
    """Answers with `replies` in turn, the last for ever: a body, a status, or "cut" for half."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = site.replies[min(site.requests, len(site.replies) - 1)]
            site.requests += 1
            if isinstance(reply, int):
                self.send_error(reply)
                return
            self.send_response(200)
            self.send_header("Content-Length", len(CONTENT if reply == "cut" else reply))
            self.end_headers()
            self.wfile.write(CONTENT[:4000] if reply == "cut" else reply)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.requests, site.url = 0, f"http://127.0.0.1:{site.server_port}/file"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


def assert_unavailable(dataset, cause):
    with pytest.raises(DataUnavailable, match=cause):
        fetch(dataset)
    assert [p for p in cached_folder(dataset).parent.iterdir() if p.suffix != ".lock"] == []


def test_a_file_is_downloaded_once(server):
    server.replies = [CONTENT]
    dataset = declare(Download(server.url, "a.csv"))
    assert (fetch(dataset).folder / "a.csv").read_bytes() == CONTENT
    assert fetch(dataset).sha256 == dataset.sha256
    assert server.requests == 1


def test_passing_faults_are_retried(server):
    server.replies = ["cut", 503, CONTENT]
    assert (fetch(declare(Download(server.url, "a.csv"))).folder / "a.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        ("cut", "cut short", 3),
        (500, "HTTP 500", 3),
        (404, "HTTP 404", 1),
        (CONTENT + b"!", "wrong checksum", 1),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "web page", 1),
    ],
    ids=["truncated", "500", "404", "wrong hash", "html"],
)
def test_a_bad_download_leaves_nothing(server, reply, cause, requests):
    server.replies = [reply]
    assert_unavailable(declare(Download(server.url, "a.csv")), cause)
    assert server.requests == requests


def test_an_unreachable_host_is_given_up_at_once(monkeypatch):
    monkeypatch.setattr(download.time, "sleep", lambda seconds: pytest.fail("it waited to retry"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/a"
        assert_unavailable(declare(Download(url, "a.csv")), "cannot reach 127.0.0.1")


def as_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_tar(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(member)
    return stream.getvalue()


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_only_the_chosen_members_of_an_archive_are_kept(server, pack):
    server.replies = [pack({"top/x/a.csv": CONTENT, "top/README": b"hi", "other/b.csv": b"no"})]
    folder = fetch(declare(Archive(server.url, "top"), {"x/a.csv": CONTENT})).folder
    assert [path.name for path in folder.rglob("[!.]*") if path.is_file()] == ["a.csv"]


@pytest.mark.parametrize("pack", [as_zip, as_tar])
@pytest.mark.parametrize("name", ["../../escaped.csv", "..\\escaped.csv", "{tmp}/escaped.csv"])
def test_an_archive_cannot_escape_its_folder(server, tmp_path, pack, name):
    server.replies = [pack({"a.csv": CONTENT, name.format(tmp=tmp_path): b"x"})]
    assert_unavailable(replace(declare(Archive(server.url)), files=".*"), "would escape")
    assert not list(tmp_path.rglob("*escaped.csv"))


def test_an_archive_cannot_write_through_a_link(server, tmp_path):
    server.replies = [as_tar({"link": tmp_path, "link/a.csv": CONTENT})]
    fetch(declare(Archive(server.url), {"link/a.csv": CONTENT}))
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_half_an_archive_is_refused(server, pack):
    server.replies = [pack({"a.csv": os.urandom(50_000)})[:25_000]]
    assert_unavailable(declare(Archive(server.url)), "not a complete")


def test_mirrors_come_before_the_network_and_a_bad_one_is_passed_over(
    server, tmp_path, monkeypatch
):
    for mirror, content in (("bad", b"stale"), ("good", CONTENT)):
        (tmp_path / mirror / "numbers").mkdir(parents=True)
        (tmp_path / mirror / "numbers" / "a.csv").write_bytes(content)
    mirrors = os.pathsep.join(str(tmp_path / name) for name in ("absent", "bad", "good"))
    monkeypatch.setenv("ICML26_DATA_MIRROR", mirrors)
    assert (fetch(declare(Download(server.url, "a.csv"))).folder / "a.csv").read_bytes() == CONTENT
    assert server.requests == 0


def test_a_damaged_cache_is_noticed_and_mended(server):
    server.replies = [CONTENT]
    dataset = declare(Download(server.url, "a.csv"))
    (fetch(dataset).folder / "a.csv").write_bytes(b"damaged")
    with pytest.raises(UserError, match="wrong checksum"):
        verify(dataset)
    assert (fetch(dataset).folder / "a.csv").read_bytes() == CONTENT


def test_a_recompressed_file_is_the_same_file(server):
    server.replies = [gzip.compress(CONTENT, compresslevel=1, mtime=5)]
    dataset = declare(Download(server.url, "a.csv.gz"), {"a.csv.gz": CONTENT})
    assert fetch(dataset).sha256 == dataset.sha256


def test_without_a_checksum_the_first_download_says_so_and_is_held_to(server, capsys):
    server.replies = [CONTENT]
    dataset = replace(declare(Download(server.url, "a.csv")), sha256=None)
    folder = fetch(dataset).folder
    assert "no declared checksum" in capsys.readouterr().err
    (folder / "a.csv").write_bytes(b"damaged")
    with pytest.raises(UserError, match="wrong checksum"):
        verify(dataset)
