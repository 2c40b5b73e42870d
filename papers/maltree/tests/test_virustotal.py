"""The VirusTotal client, against a mock on loopback."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from icml26.errors import UserError
from maltree import virustotal
from maltree.virustotal import VirusTotal

A, B, C, UNKNOWN = (letter * 64 for letter in "abcd")
SECONDS = {A: 1577836800, B: 1609459199, C: 1640995200}


@pytest.fixture
def mock(server, monkeypatch, tmp_path):
    """Answers `quota` requests and then only 429. The clock moves only by sleeping."""
    state = SimpleNamespace(quota=99, asked=[], times=[], now=0.0, troubles=[])

    def answer(request, body):
        name = request.path.removeprefix("/files/")
        state.asked.append(name)
        state.times.append(state.now)
        if request.headers["x-apikey"] != "key":
            return 401, {"error": {"code": "WrongCredentialsError"}}
        if state.troubles:
            return state.troubles.pop()
        state.quota -= 1
        if state.quota < 0:
            return 429, {"error": {"code": "QuotaExceededError"}}
        if name not in SECONDS:
            return 404, {"error": {"code": "NotFoundError"}}
        attributes = {"first_submission_date": SECONDS[name], "creation_date": 1}
        return 200, {"data": {"attributes": attributes}}

    def sleep(seconds):
        state.now += seconds

    monkeypatch.setattr(
        virustotal, "time", SimpleNamespace(monotonic=lambda: state.now, sleep=sleep)
    )
    monkeypatch.setenv("VT_API_URL", server(answer))
    monkeypatch.setenv("VT_API_KEY", "key")
    monkeypatch.setenv("ICML26_CACHE", str(tmp_path))
    return state


def test_dates_are_paced_and_cached(mock):
    ids = [A.upper(), "../not a hash", UNKNOWN, B, A]
    for _ in range(2):
        dates = VirusTotal().first_seen(ids).astype(str).tolist()
        assert dates == ["2020-01-01", "NaT", "NaT", "2020-12-31", "2020-01-01"]
    assert (mock.asked, mock.times) == ([A, UNKNOWN, B], [0, 15, 30])


def test_a_spent_quota_stops_and_the_next_run_resumes(mock, maltree):
    Path("tree.nwk").write_text(f"(({A}:1,{B}:2):1,{C}:4);")
    mock.quota = 2
    arguments = ["validate", "tree.nwk", "--virustotal", "--save-dates", "dates.csv"]
    assert "quota is spent" in maltree.fails(*arguments)
    assert Path("dates.csv").read_text().count(",2020-") == 2
    assert mock.times[-1] - mock.times[2] > 60
    mock.quota, mock.asked = 9, []
    result = maltree(*arguments)
    assert len(mock.asked) == 1
    assert (result["dated"], result["by_day"]["untied"]) == (3, 1)
    assert maltree("validate", "tree.nwk", "dates.csv") == result


def test_passing_faults_are_retried_and_never_cached(mock):
    mock.troubles = [(503, {}), (200, "a login page"), (404, "a proxy's page")]
    assert str(VirusTotal().first_seen([C])[0]) == "2022-01-01"


def test_a_wrong_or_missing_key(mock):
    with pytest.raises(UserError, match="VT_API_KEY"):
        VirusTotal(key="").first_seen([A])
    with pytest.raises(UserError, match="refused"):
        VirusTotal(key="other").first_seen([A])
    assert mock.asked == [A]


def test_a_cache_of_format_1_opens_and_a_newer_one_is_left_alone(mock, tmp_path):
    def cache(version):
        with closing(sqlite3.connect(path := tmp_path / f"{version}.sqlite")) as database:
            database.executescript(
                "CREATE TABLE files (hash TEXT PRIMARY KEY, first_submission);"
                f"INSERT INTO files VALUES ('{A}', 86400); PRAGMA user_version = {version}"
            )
        return path

    assert str(VirusTotal(cache=cache(1)).first_seen([A])[0]) == "1970-01-02"
    with pytest.raises(UserError, match="newer release"):
        VirusTotal(cache=cache(2)).first_seen([A])
