"""A small invented data set in WikiSQL's layout."""

import json
import random

CLUBS = ["Red Lions", "Harbour City", "Old Mill", "North End", "Saint Ives", "Blue Rovers"]
TOWNS = ["Leeds", "Porto", "Malmö", "Graz"]
HEADER = ["Club", "Town", "Wins", "Goals scored"]
TYPES = ["text", "text", "real", "real"]


def make_table(table_id, rng):
    rows = [
        [club, rng.choice(TOWNS), rng.randint(1, 6), str(rng.randint(10, 40))] for club in CLUBS
    ]
    return {"id": table_id, "header": HEADER, "types": TYPES, "rows": rng.sample(rows, 5)}


def make_questions(table, rng):
    club, town, wins, goals = rng.choice(table["rows"])
    asked = [
        (f"What town is {club} from?", 1, 0, [[0, 0, club]]),
        (f"How many clubs are in {town}?", 0, 3, [[1, 0, town]]),
        (f"What is the highest wins in {town}?", 2, 1, [[1, 0, town]]),
        (f"Which club has {goals} goals scored?", 0, 0, [[3, 0, goals]]),
        (
            f"What is the average goals scored with wins over {wins - 1} in {town}?",
            3,
            5,
            [[1, 0, town], [2, 1, wins - 1]],
        ),
        ("Which club has wins over 99?", 0, 0, [[2, 1, 99]]),
    ]
    return [
        {"table_id": table["id"], "question": text, "sql": {"sel": sel, "agg": agg, "conds": conds}}
        for text, sel, agg, conds in asked
    ]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_wikisql(folder):
    rng = random.Random(0)
    (folder / "data").mkdir(parents=True)
    for split, count in [("train", 8), ("dev", 3), ("test", 2)]:
        tables = [make_table(f"{split}-{i}", rng) for i in range(count)]
        write_lines(folder / "data" / f"{split}.tables.jsonl", tables)
        questions = [question for table in tables for question in make_questions(table, rng)]
        write_lines(folder / "data" / f"{split}.jsonl", questions)
    return folder
