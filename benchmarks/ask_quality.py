"""Score a run on questions as people type them: ``python benchmarks/ask_quality.py RUN FOLDER``.

The folder has ``questions.json`` and the tables that it names. A question's ``expected`` lists the
answer's items in any order, with numbers rounded to two decimals, or is null if ``ask`` should
decline. Only totals are printed, unless ``--errors`` is given: do not give it for a test half.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import rewardlearn

CONFIDENT = 0.8


@dataclass(frozen=True)
class Verdict:
    """How one question went."""

    is_right: bool
    is_declined: bool
    confidence: float


def same_item(expected: str | float, given: str | float) -> bool:
    """Compare text without case, and numbers to two decimals, whatever currency a cell shows."""
    if isinstance(expected, str):
        return expected.casefold() == str(given).casefold().removesuffix(".0")
    try:
        return abs(float(str(given).strip("$€£% ").replace(",", "")) - expected) < 0.0051
    except ValueError:
        return False


def judge(expected: list[str | float] | None, reply: rewardlearn.Reply | None) -> Verdict:
    """Judge the best reply, of which there may be none."""
    if reply is None or reply.program is None:
        return Verdict(expected is None, True, 0.0)
    is_right = (
        expected is not None
        and len(expected) == len(reply.answer)
        and all(any(same_item(item, given) for given in reply.answer) for item in expected)
    )
    return Verdict(is_right, False, reply.confidence)


def main() -> None:
    """Print how many questions of each kind were right, confidently wrong, and wrongly declined."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run on ask, wtq or tables")
    parser.add_argument("folder", type=Path, help="such as benchmarks/ask_questions/val")
    parser.add_argument("--errors", action="store_true", help="also print each wrong answer")
    options = parser.parse_args()
    run = rewardlearn.load_run(options.run)
    questions = json.loads((options.folder / "questions.json").read_text("utf-8"))
    tables = {
        name: run.open_table(options.folder / name) for name in {q["table"] for q in questions}
    }
    by_kind: dict[str, list[Verdict]] = defaultdict(list)
    for each in questions:
        try:
            reply = next(iter(tables[each["table"]].ask(each["question"])), None)
            verdict = judge(each["expected"], reply)
        except rewardlearn.InputError:
            reply, verdict = None, Verdict(False, True, 0.0)
        by_kind[each["kind"]].append(verdict)
        if options.errors and not verdict.is_right:
            print(f"{each['question']} {each['expected']}")
            print(f"    {verdict.confidence:.2f} {reply and reply.explanation}")
    by_kind["all"] = [verdict for verdicts in by_kind.values() for verdict in verdicts]
    print(f"| Kind | Questions | Right | Wrong at {CONFIDENT} or more | Wrongly declined |")
    print("|---|---|---|---|---|")
    for kind, verdicts in by_kind.items():
        wrong = [verdict for verdict in verdicts if not verdict.is_right]
        confident = sum(verdict.confidence >= CONFIDENT for verdict in wrong)
        declined = sum(verdict.is_declined for verdict in wrong)
        right = len(verdicts) - len(wrong)
        print(f"| {kind} | {len(verdicts)} | {right} | {confident} | {declined} |")


if __name__ == "__main__":
    main()
