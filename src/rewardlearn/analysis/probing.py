"""Ask how far a trained policy generalises, after Witty et al. (2018)."""

import logging
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rewardlearn.core.evaluation import Prediction, evaluate, predict
from rewardlearn.core.task import Context, Trajectory
from rewardlearn.core.task.probe import Probe
from rewardlearn.errors import InputError, RewardLearnError, check_range
from rewardlearn.inference.ensemble import reranker_of
from rewardlearn.runs.restoring import reopen_run
from rewardlearn.runs.run import Run
from rewardlearn.storage.findings import Probes, Share
from rewardlearn.storage.folder import RunFolder
from rewardlearn.storage.records import StoredRecord

log = logging.getLogger(__name__)


def probe(
    run_dir: str | Path,
    *,
    contexts: int = 2000,
    data_path: str | Path | None = None,
    objects: Iterable[object] = (),
    imports: bool = True,
) -> Probes:
    """Measure a run's accuracy on training, test and changed contexts.

    The findings are saved in the run's folder, where `report` finds them.

    Args:
        run_dir: The run's folder. If you pass a checkpoint file instead, nothing is saved.
        contexts: The most contexts to take from each split. Every call takes the same ones.
        data_path: Where the task's data is, if it has moved.
        objects: Any parts that were given to `train` as instances, in the same order.
        imports: Whether to import modules that the run names. See `load_run`.

    Example:
        >>> import rewardlearn
        >>> maze = {"name": "maze", "train": 12, "val": 6, "test": 6}
        >>> run = rewardlearn.train(task=maze, method="mml", steps=2)
        >>> probe(run.folder.path, contexts=4).probes["test"].total
        4
    """
    check_range("contexts", contexts, 1)
    run = reopen_run(run_dir, data_path, objects, imports=imports)
    if not run.task.has_verifier:
        raise InputError("probes measure accuracy, and this run's task has no verifier")
    found = Probes(
        probes={
            each.name: Share(
                meaning=each.meaning, count=sum(each.verdicts), total=len(each.verdicts)
            )
            for each in _probes(run, contexts)
            if each.verdicts
        }
    )
    store(found, run_dir, run.folder.probes)
    return found


def store(found: StoredRecord, run_dir: str | Path, file: Path) -> None:
    """Save findings for the report, if ``run_dir`` is the folder of a finished run."""
    if RunFolder(Path(run_dir).expanduser()).results.is_file():
        try:
            found.write(file)
        except RewardLearnError as error:  # someone else's run can still be probed
            log.warning("The report will not show these findings: %s", error)


def _probes(run: Run, most: int) -> Iterator[Probe]:
    task = run.task
    # By identity: a context need not be hashable. Each is held, so that its id is not used again.
    known: dict[int, Prediction] = {}
    rerankers = [reranker_of(run.model, task, run.progress.rerank)]

    def predictor(contexts: Sequence[Context]) -> list[Trajectory | None]:
        new = [each for each in contexts if id(each) not in known]
        found = evaluate(
            [run.model.policy],
            task,
            new,
            run.config.evaluation,
            assessor=predict,
            rerankers=rerankers,
        )
        known.update((id(each.context), each) for each in found.predictions)
        return [known[id(each)].trajectory for each in contexts]

    def some(split: str) -> list[Context]:
        judged = [each for each in task.contexts(split) if task.has_answer(each)]
        chosen = random.Random(0).sample(range(len(judged)), min(most, len(judged)))
        return [judged[i] for i in sorted(chosen)]

    test = some("test")
    yield Probe.of_accuracy(
        "train", "accuracy on training contexts", task, some("train"), predictor
    )
    new = Probe.of_accuracy("test", "accuracy on new contexts", task, test, predictor)
    yield new
    golds = [(c, task.gold(c)) for c, correct in zip(test, new.verdicts, strict=True) if correct]
    spurious = [
        known[id(context)].trajectory != gold for context, gold in golds if gold is not None
    ]
    yield Probe("spurious", "correct answers that are not reached the gold way", spurious)
    yield from task.probes(test, predictor)
