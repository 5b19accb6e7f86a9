"""The stage that searches for a reward: Algorithm 2 of Agarwal et al. (2019)."""

import logging
import sys
from typing import Literal

from rewardlearn.borl.proposers import GaussianProcess, Point, Proposal, propose_at_random
from rewardlearn.borl.search import Search
from rewardlearn.core.parameters import FlatParameters
from rewardlearn.errors import InputError, check_range
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.config import Config
from rewardlearn.runs.run import Run
from rewardlearn.runs.stage import Stage
from rewardlearn.runs.trials import TrialRecord, read_trials
from rewardlearn.training.trial import Trial, find_metric

MAX_PARAMETERS = 100

log = logging.getLogger(__name__)


class SearchStage(Stage):
    """Search for the reward under which a policy does best on validation.

    The first trials are the reward as it stands, such as the contrastive fit, and a reward of
    zero, which ranks all successes alike.

    Args:
        trials: The rewards to try.
        steps: The policy updates of a trial; by default the run's ``steps``.
        proposer: ``gp`` for Bayesian optimisation, or ``random``.
        initial: The trials before the Gaussian process takes over.
        metric: ``accuracy``, ``prob``, ``log_prob``, ``gold_match`` or ``module:function``.
        contexts: The most validation contexts to measure on.
        bound: Each parameter lies within this of zero, or within the first trial's largest.
        finalists: The best trials, which are rerun before one is chosen.
        seeds: The reruns of each.
        workers: The trials that each rank runs at once, in forked processes of one thread.
        parallel: The trials that are pending at once, which decides the search's course. By
            default it is what the ranks and workers that begin the search can run.
    """

    def __init__(
        self,
        trials: int = 40,
        steps: int | None = None,
        proposer: Literal["gp", "random"] = "gp",
        initial: int = 10,
        metric: str = "accuracy",
        contexts: int = 3000,
        bound: float = 1.0,
        finalists: int = 3,
        seeds: int = 3,
        workers: int = 1,
        parallel: int | None = None,
    ) -> None:
        counts = {
            "trials": trials,
            "contexts": contexts,
            "finalists": finalists,
            "workers": workers,
            "parallel": 1 if parallel is None else parallel,
        }
        for name, count in counts.items():
            check_range(name, count, 1)
        for name, count in {"steps": steps or 0, "initial": initial, "seeds": seeds}.items():
            check_range(name, count, 0)
        check_range("bound", bound, 1e-6)
        find_metric(metric)
        self.trials, self.steps, self.metric, self.contexts = trials, steps, metric, contexts
        self.proposer = GaussianProcess(initial) if proposer == "gp" else propose_at_random
        self.bound, self.finalists, self.seeds, self.workers = bound, finalists, seeds, workers
        self.parallel = parallel

    def check(self, config: Config, catalog: Catalog) -> None:
        if config.weighting == "none":
            raise InputError("a search has no reward to find under weighting=none")
        if catalog.lookup("stage", config.stages[config.method.stages[-1]].name) is type(self):
            raise InputError("method.stages ends in a search; add train, to use what it finds")
        if self.workers > 1 and (sys.platform != "linux" or config.trainer.accelerator != "cpu"):
            raise InputError("a search's workers are forked, which needs Linux and trainer=cpu")

    def check_run(self, run: Run) -> None:
        assert run.model.reward
        if self.metric == "gold_match" and all(run.task.gold(b.context) is None for b in run.val):
            raise InputError("the metric gold_match needs gold trajectories, and the task has none")
        if self.metric == "accuracy" and not run.task.has_verifier:
            raise InputError("the metric accuracy needs a verifier; use log_prob")
        if (count := len(FlatParameters(run.model.reward).vector())) > MAX_PARAMETERS:
            raise InputError(
                f"the reward has {count} parameters, and a search handles {MAX_PARAMETERS}. "
                "Choose fewer features or a smaller reward, or method=merl."
            )

    def __call__(self, run: Run) -> None:
        reward = run.model.reward
        assert reward
        if self.metric == "gold_match":
            log.warning("The search reads gold trajectories, so this run counts as an oracle")
        parallel = self.parallel or self.workers * run.ranks.world_size
        notes = run.progress.notes.setdefault(run.stage, {"parallel": parallel})
        run.save()  # from here on, only the same config may continue these trials
        flat = FlatParameters(reward)
        start = flat.vector()

        def weights_at(parameters: Point) -> dict[str, float]:
            flat.load(start.new_tensor(parameters))
            weights = reward.weights()
            flat.load(start)
            return weights

        def on_end(record: TrialRecord) -> None:
            if run.ranks.is_first:
                record = record.model_copy(update={"weights": weights_at(record.parameters)})
                record.save(run.folder.trials)
                run.tracker.log_trial(record)

        zero = [0.0] * len(start)
        first = [Proposal(zero, "zero")]
        if _ranks_anything(run):
            first.insert(
                0, Proposal(start.tolist(), "contrastive" if run.config.contrastive else "start")
            )
        steps = run.config.steps if self.steps is None else self.steps
        template = TrialRecord(
            stage=run.stage,
            number=0,
            origin="",
            seed=run.config.seed,
            parameters=zero,
            metric=self.metric,
        )
        stored = run.ranks.from_first(lambda: read_trials(run.folder.trials))
        records = {t.number: t for t in stored if t.stage == run.stage}
        if all(record.value is None for record in records.values()):
            records = {}  # the fault was not in the rewards, and may have been mended
        search = Search(
            Trial(run, steps, self.metric, self.contexts),
            template,
            max(self.bound, start.abs().max().item()),
            int(notes["parallel"]),
            records,
            on_end,
            self.workers,
            run.ranks,
        )
        run.started -= sum(record.seconds for record in records.values()) / search.at_once
        search.explore(first, self.proposer, self.trials)
        winner, mean = search.choose(self.trials, self.finalists, self.seeds)
        log.info(
            "Chose trial %d (%s), with %s %.3f", winner.number, winner.origin, self.metric, mean
        )
        flat.load(start.new_tensor(winner.parameters))
        notes |= {"trial": winner.number, "origin": winner.origin, self.metric: mean}


def _ranks_anything(run: Run) -> bool:
    """Say whether the reward as it stands is any different from a reward of zero."""
    score = run.model.host_scorer()
    return any(len(score(buffer.features()).unique()) > 1 for buffer in run.train)
