"""Train a policy from success or failure alone, and learn which successes to trust.

The public API is imported on first use, so that ``rewardlearn --help`` does not wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rewardlearn.core.batch import Batch as Batch
    from rewardlearn.core.buffers import Buffer as Buffer
    from rewardlearn.core.features import Examples as Examples
    from rewardlearn.core.features import FeatureSet as FeatureSet
    from rewardlearn.core.groups import Groups as Groups
    from rewardlearn.core.objectives import Objective as Objective
    from rewardlearn.core.policy import Hypothesis as Hypothesis
    from rewardlearn.core.policy import Policy as Policy
    from rewardlearn.core.policy import PolicyOutput as PolicyOutput
    from rewardlearn.core.positionwise import PositionwisePolicy as PositionwisePolicy
    from rewardlearn.core.probe import Predictor as Predictor
    from rewardlearn.core.probe import Probe as Probe
    from rewardlearn.core.rewards import Reward as Reward
    from rewardlearn.core.seeding import derive_seed as derive_seed
    from rewardlearn.core.seeding import draw_actions as draw_actions
    from rewardlearn.core.seeding import uniform_noise as uniform_noise
    from rewardlearn.core.task import Context as Context
    from rewardlearn.core.task import Task as Task
    from rewardlearn.core.task import Trajectory as Trajectory
    from rewardlearn.errors import InputError as InputError
    from rewardlearn.errors import RewardLearnError as RewardLearnError
    from rewardlearn.errors import TrainingError as TrainingError
    from rewardlearn.errors import check_range as check_range
    from rewardlearn.files.data_file import DataFile as DataFile
    from rewardlearn.files.datasets import open_dataset as open_dataset
    from rewardlearn.files.jsonl import read_records as read_records
    from rewardlearn.files.text import read_text as read_text
    from rewardlearn.methods import Method as Method
    from rewardlearn.processes import exit_with_parent as exit_with_parent
    from rewardlearn.progress import track as track
    from rewardlearn.registry import import_object as import_object
    from rewardlearn.reports.page import report as report
    from rewardlearn.runs.asking import OpenedTable as OpenedTable
    from rewardlearn.runs.asking import Reply as Reply
    from rewardlearn.runs.ensemble import Ensemble as Ensemble
    from rewardlearn.runs.evaluation import Evaluation as Evaluation
    from rewardlearn.runs.evaluation import Prediction as Prediction
    from rewardlearn.runs.evaluation import Score as Score
    from rewardlearn.runs.exporting import export as export
    from rewardlearn.runs.probing import probe as probe
    from rewardlearn.runs.run import Run as Run
    from rewardlearn.runs.scoring import score as score
    from rewardlearn.runs.sharing import sharing_tasks as sharing_tasks
    from rewardlearn.runs.stage import Stage as Stage
    from rewardlearn.runs.trained import TrainedRun as TrainedRun
    from rewardlearn.runs.trained import load_run as load_run
    from rewardlearn.training.ablation import ablate as ablate
    from rewardlearn.training.pipeline import explore as explore
    from rewardlearn.training.pipeline import train as train

_EXPORTS = {
    "core.batch": ("Batch",),
    "core.buffers": ("Buffer",),
    "core.features": ("Examples", "FeatureSet"),
    "core.groups": ("Groups",),
    "core.objectives": ("Objective",),
    "core.policy": ("Hypothesis", "Policy", "PolicyOutput"),
    "core.positionwise": ("PositionwisePolicy",),
    "core.probe": ("Predictor", "Probe"),
    "core.rewards": ("Reward",),
    "core.seeding": ("derive_seed", "draw_actions", "uniform_noise"),
    "core.task": ("Context", "Task", "Trajectory"),
    "errors": ("InputError", "RewardLearnError", "TrainingError", "check_range"),
    "files.data_file": ("DataFile",),
    "files.datasets": ("open_dataset",),
    "files.jsonl": ("read_records",),
    "files.text": ("read_text",),
    "methods": ("Method",),
    "processes": ("exit_with_parent",),
    "progress": ("track",),
    "registry": ("import_object",),
    "reports.page": ("report",),
    "runs.asking": ("OpenedTable", "Reply"),
    "runs.ensemble": ("Ensemble",),
    "runs.evaluation": ("Evaluation", "Prediction", "Score"),
    "runs.exporting": ("export",),
    "runs.probing": ("probe",),
    "runs.run": ("Run",),
    "runs.scoring": ("score",),
    "runs.sharing": ("sharing_tasks",),
    "runs.stage": ("Stage",),
    "runs.trained": ("TrainedRun", "load_run"),
    "training.ablation": ("ablate",),
    "training.pipeline": ("explore", "train"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
