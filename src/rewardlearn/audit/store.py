"""Keep each prompt's finding as soon as it is made, so that no audit repeats that work."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from rewardlearn.audit.evidence import Split
from rewardlearn.audit.examiner import Finding
from rewardlearn.errors import InputError
from rewardlearn.files.locks import has_record_locks

_SPLITS = TypeAdapter(list[Split])


class Row(NamedTuple):
    """A `Finding` as it is stored, with JSON for its lists.

    Its ``digest`` covers the prompt's samples and the settings, so a changed prompt gets a new row.
    """

    digest: str
    prompt_key: str
    contested: int
    at_least_lucky: int
    ran: int
    signals: str
    rejected: str
    splits: str

    @classmethod
    def of(cls, digest: str, prompt_key: str, finding: Finding) -> "Row":
        """Encode a finding."""
        evidence = finding.evidence
        counts = (evidence.contested, evidence.at_least_lucky, evidence.ran)
        splits = json.dumps(_SPLITS.dump_python(evidence.splits))
        return cls(
            digest,
            prompt_key,
            *counts,
            json.dumps(finding.signals),
            json.dumps(finding.rejected),
            splits,
        )


class Store:
    """The findings, in an SQLite database. `open_store` makes one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __contains__(self, digest: str) -> bool:
        return bool(self._ask("SELECT 1 FROM findings WHERE digest = ?", digest))

    def __getitem__(self, digest: str) -> Row:
        return Row(*self._ask("SELECT * FROM findings WHERE digest = ?", digest)[0])

    def splits(self, digest: str) -> list[Split]:
        """Give the inputs on which a prompt's samples differ."""
        return _SPLITS.validate_python(json.loads(self[digest].splits))

    def rejected(self, prompt_key: str) -> set[str]:
        """Give the keys of a prompt's rejected completions, as of its latest finding."""
        rows = self._ask(
            "SELECT rejected FROM findings WHERE prompt_key = ? ORDER BY rowid", prompt_key
        )
        return set(json.loads(rows[-1][0])) if rows else set()

    def add(self, rows: Iterable[Row]) -> None:
        """Store some findings, all or none."""
        with self._connection:
            places = ", ".join("?" * len(Row._fields))
            self._connection.executemany(f"INSERT OR REPLACE INTO findings VALUES ({places})", rows)

    def _ask(self, query: str, *values: str) -> list[tuple]:  # type: ignore[type-arg]
        return self._connection.execute(query, values).fetchall()


def _address(path: Path, writing: bool) -> str:
    if writing:
        with suppress(OSError):  # SQLite reports that itself
            path.touch()  # it takes an empty file for an empty database
    # Unless it is told to do without locks, SQLite fails on a file system that has none.
    locking = "" if has_record_locks(path) else "&nolock=1"
    return f"{path.absolute().as_uri()}?mode={'rw' if writing else 'ro'}{locking}"


@contextmanager
def open_store(path: Path | None, *, writing: bool = False) -> Iterator[Store]:
    """Open the findings at ``path``, or with None, a new store that ends with the block."""
    address = _address(path, writing) if path else ""
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            if writing:
                connection.executescript(
                    "PRAGMA synchronous = OFF;"  # a killed process loses nothing even so
                    "CREATE TABLE IF NOT EXISTS findings "
                    f"({', '.join(Row._fields)}, PRIMARY KEY (digest));"
                    "CREATE INDEX IF NOT EXISTS by_prompt ON findings (prompt_key);"
                )
            yield Store(connection)
    except sqlite3.Error as error:  # the executor of SQL handles its own
        raise InputError(
            f"cannot use {path}: {error}. If it is damaged, remove it and repeat the audit."
        ) from error
