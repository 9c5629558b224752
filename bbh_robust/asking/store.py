"""The reply store: every reply that was paid for, in SQLite. All SQL is here."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from bbh_robust.core.errors import StorageError
from bbh_robust.core.progress import warn
from bbh_robust.core.records import Reply

# Applied in order; `user_version` counts those done. Add to the end, and never change one that was released.
_MIGRATIONS = (
    (
        """CREATE TABLE replies (
            id INTEGER PRIMARY KEY, key BLOB NOT NULL, model TEXT NOT NULL, created REAL NOT NULL,
            text TEXT NOT NULL, truncated INTEGER NOT NULL, prompt_tokens INTEGER, completion_tokens INTEGER,
            cost REAL, latency REAL, sent TEXT NOT NULL, retired INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX replies_by_key ON replies (key)",
    ),
    (
        "ALTER TABLE replies ADD COLUMN probabilities TEXT",
        # Format 1's local replies were stopped at the line break after their first answer. Ask those again.
        """UPDATE replies SET retired = 1
        WHERE sent LIKE '%"device": %' AND NOT truncated
        AND rtrim(text, ' ' || char(9)) LIKE '%answer%' || char(10)""",
    ),
)
_REPLY = "text, truncated, prompt_tokens, completion_tokens, cost, latency, sent, probabilities"
_BUSY_SECONDS = 60
_QUIET_SECONDS = 2  # Runs that share the store hold its lock for far less than this.

_T = TypeVar("_T")


class Store:
    """No row is ever deleted: a reply that is asked for again stands beside the old one, and the newest is used."""

    def __init__(
        self, path: Path | None, *, only_new: bool = False, interrupted: Callable[[], bool] = lambda: False
    ) -> None:
        """Without a path the store is temporary. With `only_new`, replies stored before it was opened are hidden."""
        self._path, self._interrupted = path, interrupted
        self._gave_up = False  # Once a wait for the lock has failed, no other waits until a write succeeds.
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            # One thread at a time uses it, but not always the same one.
            self._db = sqlite3.connect(path or "", timeout=0, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise self._trouble(error) from None
        try:
            self._patiently(self._migrate)
            last = self._patiently(lambda: self._db.execute("SELECT max(id) FROM replies").fetchone()[0])
        except BaseException:
            self._db.close()
            raise
        self._floor = last or 0 if only_new else 0

    def has(self, key: bytes) -> bool:
        return self._newest("1", key) is not None

    def get(self, key: bytes) -> Reply | None:
        row = self._newest(_REPLY, key)
        if row is None:
            return None
        probabilities = row[7] and json.loads(row[7])
        return Reply(row[0], bool(row[1]), row[2], row[3], row[4], row[5], sent=row[6], probabilities=probabilities)

    def add(self, model: str, replies: Iterable[tuple[bytes, Reply]]) -> None:
        now = time.time()
        rows = [(key, model, now, *_columns(reply)) for key, reply in replies]
        self._write(f"INSERT INTO replies (key, model, created, {_REPLY}) VALUES (?,?,?,?,?,?,?,?,?,?,?)", rows)

    def retire(self, keys: Iterable[bytes]) -> None:
        self._write("UPDATE replies SET retired = 1 WHERE key = ?", ((key,) for key in keys))

    def retire_hidden(self, keys: Iterable[bytes]) -> None:
        """Retire the replies to these keys that `only_new` hides, so that a later run does not mix old and new."""
        if self._floor:
            self._write(
                "UPDATE replies SET retired = 1 WHERE key = ? AND id <= ?", ((key, self._floor) for key in keys)
            )

    def close(self) -> None:
        self._db.close()

    def _write(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        def write() -> None:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._db.executemany(statement, listed)

        if listed := list(rows):
            self._patiently(write)
            self._gave_up = False

    def _newest(self, columns: str, key: bytes) -> sqlite3.Row | None:
        query = f"SELECT {columns} FROM replies WHERE key = ? AND id > ? AND NOT retired ORDER BY id DESC LIMIT 1"
        rows = self._patiently(lambda: self._db.execute(query, (key, self._floor)).fetchall())
        return rows[0] if rows else None

    def _patiently(self, action: Callable[[], _T]) -> _T:
        """Waits for a lock here, since SQLite's own wait is silent and cannot be interrupted."""
        started, told = time.monotonic(), False
        while True:
            try:
                return action()
            except sqlite3.Error as error:
                if self._gave_up or not _code(error).startswith("SQLITE_BUSY"):
                    raise self._trouble(error) from None
            if (waited := time.monotonic() - started) > _QUIET_SECONDS:
                if not told:
                    told = True
                    warn(f"The reply store {self._path} is locked by another program. Waiting up to {_BUSY_SECONDS} s.")
                self._gave_up = waited > _BUSY_SECONDS or self._interrupted()
            time.sleep(min(0.001 + waited / 10, 0.05))

    def _migrate(self) -> None:
        if (version := self._version()) > len(_MIGRATIONS):
            raise StorageError(
                f"the reply store {self._path} has format {version}, from a newer bbh-robust. "
                "Upgrade, or set BBH_ROBUST_HOME to another folder."
            )
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")  # A commit outlives the process without waiting for the disk.
        self._db.execute("PRAGMA wal_autocheckpoint = 5000")  # Pages. Each checkpoint does wait for it.
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for migration in _MIGRATIONS[self._version() :]:  # Read again: another run may have come first.
                for statement in migration:
                    self._db.execute(statement)
            # Written every time, which shows that the store can be written before anything is paid for.
            self._db.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _trouble(self, error: Exception) -> StorageError:
        store, code = f"the reply store {self._path or '(temporary)'}", _code(error)
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")) or "decode to UTF-8" in str(error):
            return StorageError(
                f"{store} is damaged ({error}), and was left as it is. Save its replies with sqlite3's .recover, "
                "or move it aside to start anew."
            )
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StorageError(f"the disk that holds {store} is full or failing ({error}). Free some space.")
        if code.startswith("SQLITE_BUSY"):
            return StorageError(f"{store} is locked by another program. Close that, and run again.")
        return StorageError(f"cannot write {store} ({error}). Set BBH_ROBUST_HOME to a folder that you can write.")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")


def _columns(reply: Reply) -> tuple[object, ...]:
    amounts = reply.prompt_tokens, reply.completion_tokens, reply.cost, reply.latency
    return reply.text, reply.truncated, *amounts, reply.sent, reply.probabilities and json.dumps(reply.probabilities)
