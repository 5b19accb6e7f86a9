"""Average finished runs by method, as a Markdown table: ``python benchmarks/means.py FOLDER``."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

COLUMNS = ("val.accuracy", "test.accuracy", "test.gold_match", "reward.gold_at_1")


def main() -> None:
    """Print the mean of each figure, with its standard deviation over the seeds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a sweep's folder")
    by_method = defaultdict(list)
    for path in sorted(parser.parse_args().folder.rglob("results.json")):
        results = json.loads(path.read_text(encoding="utf-8"))
        by_method[results["method"]].append(results)
    print(f"| method | runs | {' | '.join(COLUMNS)} | seconds |")
    print("|---" * (len(COLUMNS) + 3) + "|")
    for method, runs in by_method.items():
        cells = []
        for section, key in (column.split(".") for column in COLUMNS):
            cells.append(_mean([run[section][key] for run in runs if key in run[section]]))
        seconds = statistics.mean(run["seconds"] for run in runs)
        print(f"| `{method}` | {len(runs)} | {' | '.join(cells)} | {seconds:.0f} |")


def _mean(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.3f}" for value in values)
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}"


if __name__ == "__main__":
    main()
