"""Replies on disk, in one SQLite file that several processes can share."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from icml26.errors import UserError

FORMAT = 1
LOCK_WAIT_SECONDS = 60


class ReplyCache:
    """JSON values by key. Without a path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, key: str) -> Any:
        rows = self._execute("SELECT value FROM replies WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, value: Any) -> None:
        self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, json.dumps(value))

    def delete(self) -> None:
        """Remove the file, and with it every reply."""
        if self._database:
            self._database.close()
            self._database = None
        if self._path:
            self._path.unlink(missing_ok=True)

    def _execute(self, statement: str, *values: str) -> list[Any]:
        if self._path is None:
            return []
        try:
            with self._lock:
                self._database = self._database or _open(self._path)
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"{self._path}: the reply cache cannot be used ({error})") from error


def _open(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(
        path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise UserError(f"{path}: reply cache format {version} is newer than this release reads")
    if version == 0:
        database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT)")
        database.execute(f"PRAGMA user_version = {FORMAT}")
    return database
