"""What a method is made of."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rewardlearn.runs.run import Run
    from rewardlearn.settings.catalog import Catalog
    from rewardlearn.settings.config import Config


class Stage(ABC):
    """One part of a method. It changes the run's policy, reward or buffers for those after it.

    Attributes:
        explores: Whether it may add to the buffers, so that ``explore`` should run it.
    """

    explores: bool = False

    def check(self, config: "Config", catalog: "Catalog") -> None:  # noqa: B027
        """Raise `InputError` for settings that cannot work, before any data is read."""

    def check_run(self, run: "Run") -> None:  # noqa: B027
        """Raise `InputError` for a model or data that cannot work, before any stage runs."""

    @abstractmethod
    def __call__(self, run: "Run") -> None:
        """Do the work. The run is saved afterwards, so a finished stage is never repeated.

        Every rank calls this, and must come to the same state; see ``run.ranks``.
        """


def build_stages(config: "Config", catalog: "Catalog") -> list[Stage]:
    """Construct a method's stages, and have each check the settings."""
    stages = [catalog.build("stage", config.stages[label]) for label in config.method.stages]
    for stage in stages:
        stage.check(config, catalog)
    return stages
