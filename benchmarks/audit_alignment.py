"""Find out whether the alignment reward would help an audit, as one more signal.

    python benchmarks/audit_alignment.py LUCKY

LUCKY is the folder that benchmarks/audit_quality.py takes. The model is fitted to each set's
accepted and rejected samples, with no labels. Only ``train`` and ``val`` are used.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from audit_quality import SETS, Audited, as_markdown, load, with_interval

import rewardlearn
from rewardlearn.core.features import Descriptions

SPLITS = ("train", "val")
WEIGHT = 0.25
"""The signal's spread within a prompt, as a share of the spread of the audit's score."""


def alignment_scores(folder: Path, data: Audited) -> np.ndarray:
    """Fit the model, and score each accepted sample."""
    samples: dict[bool, dict[str, list[tuple[str]]]] = {v: defaultdict(list) for v in (False, True)}
    for _, row in rewardlearn.read_records(folder / "samples.jsonl"):
        if row["split"] in SPLITS:
            samples[bool(row["success"])][row["prompt"]].append((row["completion"],))
    alignment = rewardlearn.AlignmentFeatures(steps=150)
    alignment.descriptions = Descriptions(lambda prompt: prompt, lambda prompt, sample: sample[0])
    examples = [(prompt, accepted[:4]) for prompt, accepted in samples[True].items()]
    alignment.fit_with_failures(examples, lambda prompt, *_: samples[False][prompt][:4], seed=0)
    scores = np.zeros(len(data.rows))
    for own in data.mixed_prompts():
        completions = [(data.rows[i]["completion"],) for i in own]
        scores[own] = alignment(data.rows[own[0]]["prompt"], completions)[:, 0]
        scores[own] -= scores[own].mean()
    return scores


def row_of(name: str, lucky: Path, out: Path) -> list[object]:
    """Give the AUC of the signal alone, and what it adds to that of the audit's score."""
    data = load(lucky / name, out / name, SPLITS)
    prompts, signal = data.mixed_prompts(), alignment_scores(lucky / name, data)
    ratio = np.mean([data.scores[own].std() for own in prompts]) / np.mean(
        [signal[own].std() for own in prompts]
    )
    alone, before, after = (
        data.measure(scores, prompts)[:, 0]
        for scores in (signal, data.scores, data.scores + WEIGHT * ratio * signal)
    )
    return [f"`{name}`", with_interval(alone), with_interval(after - before)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lucky", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/audits"))
    options = parser.parse_args()
    rows = [row_of(name, options.lucky, options.out) for name in SETS]
    print(as_markdown(["Set", "AUC alone", "Change in the audit's AUC"], rows))
