"""Time ``ask`` from a cold start on tables of growing size: ``python benchmarks/ask.py RUN``."""

import argparse
import csv
import datetime
import os
import random
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import openpyxl

SIZES = (100, 5_000, 50_000)
QUESTION = "which customer in Porto has the highest amount?"


def orders(count: int) -> list[list[object]]:
    """Invent a table of eight columns, most of whose cells are distinct."""
    rng, start = random.Random(0), datetime.date(2015, 1, 1)
    rows: list[list[object]] = [
        ["Order", "Customer", "City", "Date", "Amount", "Items", "Status", "Note"]
    ]
    for number in range(count):
        name = " ".join("".join(rng.choices("aeiouklmnrst", k=6)).title() for _ in range(2))
        city = rng.choice(["Porto", "Leeds", "Graz", "Malmö"])
        day = start + datetime.timedelta(rng.randrange(3650))
        status, note = rng.choice(["open", "shipped"]), f"gate {rng.randrange(999)}, ring twice"
        amount = rng.randrange(10**6) / 100
        rows.append([number + 1, name, city, day, amount, rng.randint(1, 9), status, note])
    return rows


def save(rows: list[list[object]], path: Path) -> None:
    """Write CSV or xlsx, by the path's suffix."""
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def measure(python: str, run: str, table: Path) -> tuple[float, float, str]:
    """Give one command's CPU seconds, peak megabytes and answer."""
    command = [python, "-m", "rewardlearn", "ask", run, str(table), QUESTION]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        usage = os.wait4(process.pid, 0)[2]
        answer = process.communicate()[0].partition("\n")[0]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, answer


def main() -> None:
    """Print each command's best time, peak memory and answer."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run on wtq or tables")
    parser.add_argument("--against", metavar="PYTHON", help="also time another installation")
    parser.add_argument("--repeats", type=int, default=3, help="how often to run each command")
    options = parser.parse_args()
    pythons = {"this": sys.executable} | ({"other": options.against} if options.against else {})
    with tempfile.TemporaryDirectory() as folder:
        for count, suffix in [*product(SIZES, [".csv"]), *product(SIZES[1:], [".xlsx"])]:
            table = Path(folder, f"orders{suffix}")
            save(orders(count), table)
            # Taking turns spreads a busy machine's noise over both.
            rounds = [
                {name: measure(python, options.run, table) for name, python in pythons.items()}
                for _ in range(options.repeats)
            ]
            for name in pythons:
                seconds, megabytes, answer = min(each[name] for each in rounds)
                figures = f"{seconds:5.2f} s {megabytes:5.0f} MB"
                print(f"{count:>6} rows {suffix:<5} {name:<5} {figures}  {answer}", flush=True)


if __name__ == "__main__":
    main()
