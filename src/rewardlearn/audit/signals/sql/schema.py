"""Read the tables, keys and typical values of a user's SQLite database, without changing it."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rewardlearn.errors import InputError

ROWS_READ = 1000
MOST_VALUES = 60
LONGEST_VALUE = 500

_NAME_WORDS = ("name", "title", "description")


class Place(NamedTuple):
    """The names of a table and of one of its columns, in lower case."""

    table: str
    column: str


@dataclass(frozen=True)
class Column:
    """A column of the real database.

    Attributes:
        name: Its name, as it was declared.
        affinity: How SQLite converts what is stored in it, such as ``INTEGER`` or ``TEXT``.
        values: Some of its different values, other than NULL.
        is_unique: Whether it is declared unique, or holds names that never repeat.
        parent: The column that it refers to, if it is a foreign key.
    """

    name: str
    affinity: str
    values: Sequence[Any]
    is_unique: bool
    parent: Place | None


@dataclass(frozen=True)
class Table:
    """A table's declared name, its columns by their names in lower case, and its primary key."""

    name: str
    columns: Mapping[str, Column]
    key: Sequence[str]


@dataclass(frozen=True)
class Schema:
    """A database's tables by their names in lower case, and the SQL that defines its views."""

    tables: Mapping[str, Table]
    views: Sequence[str]

    def column(self, place: Place) -> Column | None:
        """Find a column, if it exists."""
        table = self.tables.get(place.table)
        return table.columns.get(place.column) if table else None

    def definitions(self) -> list[str]:
        """Give the statements that create the tables, with no constraints, and the views."""
        columns = {
            table.name: ", ".join(f"{quoted(c.name)} {c.affinity}" for c in table.columns.values())
            for table in self.tables.values()
        }
        tables = [f"CREATE TABLE {quoted(name)} ({own})" for name, own in columns.items()]
        return tables + [view for view in self.views if view.upper().startswith("CREATE VIEW")]


def quoted(name: str) -> str:
    """Write a name so that SQL takes it as a name, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def read_schema(path: str) -> Schema:
    """Read a database, or take it from memory if its file has not changed."""
    try:
        if not Path(path).is_file():
            raise InputError(f"the database {path} is not a file")
        return _read(path, Path(path).stat().st_mtime_ns)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot read {path} as an SQLite database: {error}") from error


@lru_cache(256)
def _read(path: str, modified: int) -> Schema:
    # Without `immutable`, SQLite would leave its journal's files beside the user's database.
    address = f"{Path(path).absolute().as_uri()}?mode=ro&immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("PRAGMA trusted_schema = OFF")
        listed = connection.execute(
            "SELECT type, name, sql FROM sqlite_master WHERE type IN ('table', 'view') "
            r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        ).fetchall()
        tables = {n.lower(): _table(connection, n) for kind, n, _ in listed if kind == "table"}
    if not tables:
        raise InputError(f"the database {path} has no tables")
    return Schema(tables, [sql for kind, _, sql in listed if kind == "view"])


def _table(connection: sqlite3.Connection, table: str) -> Table:
    def ask(query: str, name: str = table) -> list[Any]:
        return connection.execute(query, [name]).fetchall()

    def key_of(name: str) -> list[str]:
        rows = ask("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", name)
        return [column.lower() for (column,) in rows]

    indexed = ask(
        "SELECT lower(min(i.name)) FROM pragma_index_list(?) AS l, pragma_index_info(l.name) AS i "
        'WHERE l."unique" GROUP BY l.name HAVING count(*) = 1'
    )
    key, parents = key_of(table), {}
    for i, parent, own, theirs in ask(
        'SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list(?)'
    ):
        for column in [theirs] if theirs else key_of(parent)[i : i + 1]:
            parents[own.lower()] = Place(parent.lower(), column.lower())
    columns = {}
    for name, declared in ask("SELECT name, type FROM pragma_table_xinfo(?)"):
        cells = connection.execute(
            f"SELECT cell FROM (SELECT {quoted(name)} AS cell FROM {quoted(table)} "
            f"LIMIT {ROWS_READ}) WHERE length(cell) <= {LONGEST_VALUE}"
        ).fetchall()
        values = [cell for (cell,) in dict.fromkeys(cells)]
        # Grouping by a name is as good as grouping by an id, so long as the names never repeat.
        never_repeats = len(values) == len(cells) and any(w in name.lower() for w in _NAME_WORDS)
        is_unique = [name.lower()] == key or (name.lower(),) in indexed or never_repeats
        columns[name.lower()] = Column(
            name, _affinity(declared), values[:MOST_VALUES], is_unique, parents.get(name.lower())
        )
    return Table(table, columns, key)


def _affinity(declared: str) -> str:
    """Apply SQLite's rules for a declared type, so that the declaration is never run as SQL."""
    rules = {"INTEGER": ["INT"], "TEXT": ["CHAR", "CLOB", "TEXT"], "BLOB": ["BLOB"]}
    rules["REAL"] = ["REAL", "FLOA", "DOUB"]
    matching = (name for name, parts in rules.items() if any(p in declared.upper() for p in parts))
    return next(matching, "NUMERIC" if declared else "BLOB")
