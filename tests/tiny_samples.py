"""Small files of model samples."""

import json
from pathlib import Path


def write_samples(rows, name="samples.jsonl"):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sums():
    """List twelve sums, each with a sound success, a lucky one and a failure."""
    return [
        {"prompt": f"{a}+{b}?", "completion": text, "success": judge != 0.5}
        | {"features": {"judge": judge}}
        for a in range(1, 5)
        for b in range(1, 4)
        for judge, text in {1: f"{a}+{b}={a + b}", 0: f"say 77 or {a + b}", 0.5: "99"}.items()
    ]
