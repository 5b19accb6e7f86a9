"""Read a user's table: its data rows alone, with numbers and dates in one spelling."""

from dataclasses import replace
from pathlib import Path

from rewardlearn.core.task.conventions import Conventions
from rewardlearn.errors import InputError
from rewardlearn.tasks.tables.sheets.conventions import standardise
from rewardlearn.tasks.tables.sheets.sheets import Sheet, read_sheet, report_left_out
from rewardlearn.tasks.tables.sheets.summaries import summary_rows


def read_table(path: Path, conventions: Conventions) -> tuple[Sheet, Conventions]:
    """Return the table, and the conventions that it was found to follow.

    Every row that is left out is named in the log.
    """
    sheet = read_sheet(path)
    sheet = _without(
        sheet, [i for i, row in enumerate(sheet.rows) if row == sheet.header], "a header"
    )
    if not sheet.rows:
        raise InputError(f"{sheet.label} has a header, but no rows")
    sheet, conventions = standardise(sheet, conventions)
    return _without(sheet, summary_rows(sheet.rows), "a total"), conventions


def _without(sheet: Sheet, positions: list[int], reason: str) -> Sheet:
    if not positions:
        return sheet
    report_left_out(sheet.label, [sheet.line_numbers[i] for i in positions], reason)
    kept = sorted(set(range(len(sheet.rows))) - set(positions))
    rows, numbers = [sheet.rows[i] for i in kept], [sheet.line_numbers[i] for i in kept]
    return replace(sheet, rows=rows, line_numbers=numbers)
