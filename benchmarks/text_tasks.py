"""Measure the example text tasks: how much of the gap to the oracle the default method closes.

OMP_NUM_THREADS=1 python benchmarks/text_tasks.py [word_problems dial robot] [--seeds 3]

A task's search depends on no seed, so it is done once, and its time is added to each run's. With
``--sampling``, the search is also compared with sampling, at the same number of verifier calls.
"""

import argparse
import math
import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

import rewardlearn

EXAMPLES = Path(__file__).parents[1] / "examples"
TASKS = {"word_problems": "WordProblems", "dial": "Dial", "robot": "Robot"}
METHODS = ("mml", "merl", "oracle")
SAMPLING_ROUNDS, STEPS_PER_ROUND = 10, 100
MOST_PASSES = 40
"""Ends a round in which a trained policy only repeats itself. The next may spend what is left."""


def counted(file: str) -> Any:
    """Make an example's task, with a count of its verifier's ``calls``."""
    base = runpy.run_path(str(EXAMPLES / f"{file}.py"))[TASKS[file]]

    def verify(self: Any, context: rewardlearn.TextContext, trajectory: Any) -> bool:
        self.calls += 1
        return base.verify(self, context, trajectory)

    return type(base.__name__, (base,), {"calls": 0, "verify": verify})()


def report_sampling(task: Any, calls: int, seed: int, *, learns: bool) -> None:
    """Print the number of training contexts for which samples of the policy find a success.

    Only unsolved contexts are sampled, and a repeated sample costs no call. If the policy
    ``learns``, it is trained on the successes between rounds, by iterative maximum likelihood.
    """
    torch.manual_seed(seed)
    policy = rewardlearn.TextPolicy(task.vocabulary(), task.action_rules)
    optimizer = torch.optim.AdamW(policy.parameters(), 0.01)
    tried: dict[Any, set[Any]] = {each: set() for each in task.contexts("train")}
    found: dict[Any, list[Any]] = {}
    spent = passes = 0
    for number in range(1, SAMPLING_ROUNDS + 1):
        policy.eval()
        limit = calls * number // SAMPLING_ROUNDS
        last_pass = passes + MOST_PASSES if learns else math.inf
        while spent < limit and len(found) < len(tried) and passes < last_pass:
            unsolved, passes = [each for each in tried if each not in found], passes + 1
            seeds = [rewardlearn.derive_seed(seed, passes, each.id) for each in unsolved]
            for context, drawn in zip(unsolved, policy.sample(unsolved, 64, seeds), strict=True):
                new = [each for each in dict.fromkeys(drawn) if each not in tried[context]]
                tried[context].update(new)
                spent += len(new)
                if successes := [each for each in new if task.verify(context, each)]:
                    found[context] = successes
        policy.train()
        for _ in range(STEPS_PER_ROUND if learns and found else 0):
            batch = [list(found)[i] for i in torch.randperm(len(found))[:32]]
            log_prob = policy(policy.collate(batch, [found[each] for each in batch])).log_prob
            weights = torch.tensor([1 / len(found[each]) for each in batch for _ in found[each]])
            (-weights @ log_prob / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    print(f"  sampling{', in rounds with training' * learns}: {len(found)} in {spent:,} calls")


def measure(file: str, seeds: int, split: str, *, sampling: bool) -> None:
    """Search one task, train each method on it, and print the figures."""
    task, started = counted(file), time.process_time()
    solved, calls = sum(map(bool, task.search(task.contexts("train")))), task.calls
    task.search(task.contexts("val"))
    searching = time.process_time() - started
    total = len(task.contexts("train"))
    print(f"{file}: a success for {solved} of {total} in {calls:,} calls, {searching:.0f} CPU s")
    if sampling:
        for learns in (False, True):
            report_sampling(task, calls, 0, learns=learns)
    means = {}
    for method in METHODS if seeds else ():
        results, started = [], time.process_time()
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                run = rewardlearn.train(task=task, method=method, seed=seed, run_dir=folder)
                results.append(run.results[split])
        seconds = (time.process_time() - started) / seeds + searching * (method != "oracle")
        matches = [each["gold_match"] for each in results]
        means[method] = statistics.mean(matches)
        accuracy = statistics.mean(each["accuracy"] for each in results)
        print(
            f"  {method}: {split} gold_match {means[method]:.3f} "
            f"({' '.join(f'{each:.3f}' for each in matches)}), accuracy {accuracy:.3f}, "
            f"{seconds:.0f} CPU s a run",
            flush=True,
        )
    if means and (gap := means["oracle"] - means["mml"]) > 0:
        print(f"  share of the gap that is closed: {(means['merl'] - means['mml']) / gap:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--sampling", action="store_true")
    options = parser.parse_args()
    for name in options.tasks:
        measure(name, options.seeds, options.split, sampling=options.sampling)
