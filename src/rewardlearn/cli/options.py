"""The options that several commands share."""

import argparse
from typing import Any


def add_no_imports(parser: argparse.ArgumentParser) -> None:
    """Add ``--no-imports`` to a command that opens a run. It sets ``options.imports``."""
    parser.add_argument(
        "--no-imports",
        dest="imports",
        action="store_false",
        help="refuse a run that names Python modules to import; use this on a stranger's run",
    )


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that overrule how a table is read. `table_options` collects them."""
    group = parser.add_argument_group("how a table is read")
    group.add_argument(
        "--decimal",
        choices=["point", "comma"],
        help="the decimal mark, if the table leaves it unclear",
    )
    group.add_argument(
        "--dates", choices=["dmy", "mdy"], help="whether 01/02/2024 has the day or the month first"
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="the encoding of a file not in Unicode, such as cp1251"
    )
    group.add_argument(
        "--header-row", metavar="LINE", type=int, help="the header's line, or 0 if there is none"
    )
    group.add_argument(
        "--column-type",
        metavar="COLUMN=TYPE",
        type=_column_type,
        action="append",
        help="read a column as text, number or date; name it by its header, or as #2",
    )


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    """Return those of the options for tables that were given, as `open_table` takes them."""
    given = {
        name: getattr(options, name) for name in ("decimal", "dates", "encoding", "header_row")
    }
    given["column_types"] = options.column_type and dict(options.column_type)
    return {name: value for name, value in given.items() if value is not None}


def _column_type(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"write COLUMN=TYPE, such as Code=text, not {text!r}")
    return name, kind.strip().lower()
