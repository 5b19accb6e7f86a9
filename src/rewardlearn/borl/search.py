"""A search over a reward's parameters that can be killed at any moment and then continued."""

import logging
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from rewardlearn.borl.proposers import History, Point, Proposal, Proposer
from rewardlearn.borl.workers import WORKER_DIED, Outcome, RankWorkers, Workers
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.seeding import derive_seed
from rewardlearn.errors import TrainingError
from rewardlearn.progress import progress_bar
from rewardlearn.storage.trials import TrialRecord

GIVE_UP_AFTER = 5
"""If this many trials fail before any succeeds, the fault is not in the rewards."""

log = logging.getLogger(__name__)


@dataclass
class Search:
    """Proposes, runs and records trials, and chooses the best.

    Trial ``n`` is proposed from the outcomes of the trials up to ``n - parallel``, and later ones
    count as pending even if they have ended. So neither the number of workers nor an interruption
    changes which trials are tried.

    Attributes:
        trial: Takes a reward's parameters and a seed, trains a policy and returns its metric.
        template: A record with the ``stage``, ``metric`` and ``seed`` that the trials share.
        bound: Each parameter lies between ``-bound`` and ``bound``.
        parallel: The most trials that may run at once.
        records: The trials that have ended, by number. Any whose worker died is run again, since
            that says nothing about its reward.
        on_end: Is called with the record of each trial as it ends.
        workers: The number of trials that each rank runs at once.
        ranks: The ranks that share the trials.
    """

    trial: Callable[[Point, int], float]
    template: TrialRecord
    bound: float
    parallel: int
    records: dict[int, TrialRecord]
    on_end: Callable[[TrialRecord], None]
    workers: int = 1
    ranks: Ranks = field(default_factory=Ranks)
    _started: dict[int, TrialRecord] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.records = {
            number: record
            for number, record in self.records.items()
            if not (record.error or "").startswith(WORKER_DIED)
        }

    @property
    def at_once(self) -> int:
        """The number of trials that run at the same time."""
        return min(self.parallel, self.workers * self.ranks.world_size)

    def explore(self, first: Sequence[Proposal], proposer: Proposer, count: int) -> None:
        """Run ``count`` trials: those in ``first``, and then those that ``proposer`` suggests."""

        def plan(number: int) -> TrialRecord:
            proposal = first[number] if number < len(first) else proposer(self._history(number))
            scale = 1 if number < len(first) else self.bound
            if proposal.note:
                log.warning("Trial %d: %s", number, proposal.note)
            parameters = [scale * x for x in proposal.point]
            return self._record(
                number, parameters=parameters, origin=proposal.origin, note=proposal.note
            )

        self._run(range(count), plan, "search")

    def choose(self, count: int, finalists: int, seeds: int) -> tuple[TrialRecord, float]:
        """Rerun the best of the first ``count`` trials on new seeds, and return the best on those.

        A trial's first value is left out of its mean, because it was chosen for being high and so
        is biased (appendix A.5.3 of Agarwal et al., 2019).
        """
        ended = [self.records[number] for number in range(count)]
        best = sorted((t for t in ended if t.value is not None), key=lambda t: -(t.value or 0))
        if not best:
            raise TrainingError(f"every trial failed; the first with {ended[0].error}")
        reruns = [(trial, i) for trial in best[:finalists] for i in range(seeds)]
        for number, (trial, _) in enumerate(reruns, start=count):
            if number in self.records and self.records[number].rerun_of != trial.number:
                del self.records[number]  # a repeated trial has changed the finalists

        def plan(number: int) -> TrialRecord:
            trial, i = reruns[number - count]
            seed = derive_seed(self.template.seed, "rerun", i) % 2**31
            return self._record(
                number,
                parameters=trial.parameters,
                origin="rerun",
                rerun_of=trial.number,
                seed=seed,
            )

        self._run(range(count, count + len(reruns)), plan, "reruns")
        means = []
        for trial in best[:finalists]:
            values = [t.value for t in self.records.values() if t.rerun_of == trial.number]
            if values and None not in values:
                means.append((trial, statistics.mean(v for v in values if v is not None)))
        return max(means, key=lambda pair: pair[1], default=(best[0], best[0].value or 0.0))

    def _record(self, number: int, **fields: object) -> TrialRecord:
        return self.template.model_copy(update={"number": number, **fields})

    def _run(self, numbers: range, plan: Callable[[int], TrialRecord], title: str) -> None:
        missing = [number for number in numbers if number not in self.records]
        with progress_bar(title, len(numbers), initial=len(numbers) - len(missing)) as bar:

            def end(outcome: Outcome) -> None:
                self._end(outcome)
                best = max(self._values(self.records), default=None)
                bar.set_postfix_str("" if best is None else f"best {best:.3f}", refresh=False)
                bar.update()

            forked, ranks = self.workers > 1, self.ranks
            pool = RankWorkers(forked, end, ranks) if ranks.world_size > 1 else Workers(forked, end)
            with pool as workers:
                for number in missing:
                    workers.finish_up_to(number - self.at_once)
                    record = self._started[number] = ranks.from_first(partial(plan, number))
                    workers.start(number, partial(self.trial, record.parameters, record.seed))
                workers.finish_up_to(numbers.stop)

    def _end(self, outcome: Outcome) -> None:
        update = {
            "value": outcome.value,
            "error": outcome.error,
            "seconds": round(outcome.seconds, 2),
        }
        record = self._started.pop(outcome.number).model_copy(update=update)
        self.records[record.number] = record
        self.on_end(record)
        if record.error:
            log.warning("Trial %d failed: %s", record.number, record.error)
            if len(self.records) >= GIVE_UP_AFTER and not self._values(self.records):
                raise TrainingError(f"the first {len(self.records)} trials failed: {record.error}")

    def _values(self, numbers: Iterable[int]) -> list[float]:
        return [value for number in numbers if (value := self.records[number].value) is not None]

    def _history(self, number: int) -> History:
        every, settled = self.records | self._started, max(number - self.parallel + 1, 0)
        points = [[x / self.bound for x in every[i].parameters] for i in range(number)]
        return History(
            number,
            len(self.template.parameters),
            points[:settled],
            [every[i].value for i in range(settled)],
            pending=points[settled:],
            seed=self.template.seed,
        )
