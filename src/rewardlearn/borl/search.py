"""A search over rewards that can be killed at any moment and go on where it was."""

import logging
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from rewardlearn.borl.proposers import History, Point, Proposal, Proposer
from rewardlearn.borl.workers import Outcome, RankWorkers, Workers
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
    """Trial ``n`` is proposed from the outcomes up to ``n - parallel``, with the rest as pending.

    So the course of a search depends on neither the workers nor interruptions.

    Attributes:
        trial: Gives the metric for a reward's parameters and a seed.
        template: The ``stage``, ``metric`` and ``seed`` of the trials.
        bound: The parameters lie between its negative and itself.
        parallel: The most trials that may run at once.
        records: The trials that have ended, by number.
        on_end: Is given each further trial as it ends.
        workers: The trials that each rank runs at once.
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

    @property
    def at_once(self) -> int:
        """The trials that do run at once."""
        return min(self.parallel, self.workers * self.ranks.world_size)

    def explore(self, first: Sequence[Proposal], proposer: Proposer, count: int) -> None:
        """Try the ``first`` parameters as they are, then the proposer's: ``count`` in all."""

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

        A trial's own value is left out of its mean, because it was chosen for being high (A.5.3).
        """
        ended = [self.records[number] for number in range(count)]
        best = sorted((t for t in ended if t.value is not None), key=lambda t: -(t.value or 0))
        if not best:
            raise TrainingError(f"every trial failed; the first with {ended[0].error}")
        reruns = [(trial, i) for trial in best[:finalists] for i in range(seeds)]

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
