"""The text that ends a run: how well it did, and what its reward learned."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import torch

from rewardlearn.core.buffers import Buffer
from rewardlearn.core.policy import without_dropout
from rewardlearn.progress import printable
from rewardlearn.runs.run import Run

MAX_WEIGHTS = 24
WIDTH = 100


def summarise(run: Run, results: Mapping[str, Any]) -> str:
    """Describe a finished run to a newcomer."""
    lines = [
        f"{results['method']} on {results['task']}, seed {results['seed']}: {results['steps']} "
        f"steps in {results['seconds']:.0f} s; the best checkpoint is step {results['best_step']}",
        "",
    ]
    for split in ("val", "test"):
        figures = "   ".join(f"{name} {share:.3f}" for name, share in results[split].items())
        lines.append(f"  {split:<5} {figures or 'no contexts'}")
    lines += ["", describe_buffers("train", results["buffers"]["train"])]
    if unsolved := run.unsolved():
        lines += [f"{run.folder.unsolved.name} lists those of train and val, such as"]
        lines += [printable(f"  {each['id']}: {each['context']}") for each in unsolved[:3]]
    if run.model.reward:
        lines += ["", *_weights(results["reward"])]
    judge = "the reward's score" if run.model.reward else "the policy's log-probability"
    lines += ["", f"Successes that the verifier cannot tell apart, ranked by {judge}"]
    for buffer in _examples(run):
        lines += _ranking(run, buffer)
    return "\n".join([*lines, "", f"Saved in {run.folder.path}"])


def describe_buffers(split: str, statistics: Mapping[str, int]) -> str:
    """Put `Buffers.statistics` into a sentence."""
    return (
        f"The {split} buffers hold {statistics['trajectories']:,} successes for "
        f"{statistics['contexts']:,} contexts, of which {statistics['no_success']:,} have none"
    )


def _weights(reward: Mapping[str, Any]) -> Iterator[str]:
    weights = reward["weights"]
    largest = sorted(weights, key=lambda name: -abs(weights[name]))[:MAX_WEIGHTS]
    title = "Reward weights"
    if len(largest) < len(weights):
        title += f", the {len(largest)} largest of {len(weights)}"
    if "gold_at_1" in reward:
        title += f" (gold_at_1 {reward['gold_at_1']:.3f}: how often they rank gold first)"
    yield title
    cells = [f"{weights[name]:+6.2f} {name}" for name in sorted(largest, key=weights.get)[::-1]]
    width = max(map(len, cells), default=0) + 2
    rows = -(-len(cells) // max(1, WIDTH // width))
    for row in range(rows):
        yield " " + "".join(cell.ljust(width) for cell in cells[row::rows]).rstrip()


def _examples(run: Run) -> list[Buffer]:
    """Take the first two buffers with a choice that the features can see. Gold plays no part."""

    def offers_choice(buffer: Buffer) -> bool:
        rows = buffer.features()
        return len(rows) > 2 and (not rows.size or len(np.unique(rows, axis=0)) > 2)

    chosen = list(islice(filter(offers_choice, run.train), 2))
    return chosen or list(islice((buffer for buffer in run.train if buffer), 2))


@torch.no_grad()
def _ranking(run: Run, buffer: Buffer) -> Iterator[str]:
    task, policy, context = run.task, run.model.policy, buffer.context
    with without_dropout(policy):
        log_prob = policy(policy.collate([context], [buffer.trajectories])).log_prob
    scores = (run.model.score(buffer.features()) if run.model.reward else log_prob).tolist()
    order = sorted(range(len(buffer)), key=lambda i: (-scores[i], -log_prob[i].item()))
    yield f"  {printable(task.describe_context(context))}"
    for label, i in [("best", order[0]), ("worst", order[-1])][: len(order)]:
        trajectory = buffer.trajectories[i]
        mark = "  (gold)" if trajectory == task.gold(context) else ""
        text = printable(task.describe(context, trajectory))
        yield f"    {label:<5} {scores[i]:+7.2f}  {text}{mark}"
