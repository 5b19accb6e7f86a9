"""Train on a user's own questions and tables, in the extended language."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rewardlearn.tasks.tables.ask.base import ExtendedTableTask
from rewardlearn.tasks.tables.own.task import OwnTablesTask


class OwnAskTask(ExtendedTableTask, OwnTablesTask):
    """Your own questions and answers, in the language of ``ask``. Start it from such a run.

    It takes the arguments of the task ``tables``.
    """

    defaults: ClassVar[Mapping[str, Any]] = {**OwnTablesTask.defaults, "policy": {"name": "ask"}}

    def advice_on_start(self, task: str) -> str | None:
        is_basic = task in ("wtq", "tables")
        return "To start from its language, set task=tables." if is_basic else None
